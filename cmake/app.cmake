# The program: build/whittle.

file(GLOB app_sources CONFIGURE_DEPENDS app/*.c)
list(REMOVE_ITEM app_sources ${PROJECT_SOURCE_DIR}/app/mpi.c)
add_library(whittle_commands OBJECT ${app_sources})
target_compile_definitions(whittle_commands PRIVATE WHITTLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(whittle_commands PUBLIC whittle_core)
target_link_options(whittle_commands INTERFACE LINKER:--gc-sections LINKER:--as-needed)
if(WHITTLE_SANITIZE)
  target_sources(whittle_commands PRIVATE tests/sanitizers.c)
endif()

add_executable(whittle_app app/mpi.c)
set_target_properties(whittle_app PROPERTIES OUTPUT_NAME whittle)
target_link_libraries(whittle_app PRIVATE whittle_commands)
