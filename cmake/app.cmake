# The program: build/whittle.

file(GLOB app_sources CONFIGURE_DEPENDS app/*.c)
add_executable(whittle_app ${app_sources})
set_target_properties(whittle_app PROPERTIES OUTPUT_NAME whittle)
target_compile_definitions(whittle_app PRIVATE WHITTLE_VERSION="${PROJECT_VERSION}"
                                               WHITTLE_MPIEXEC="${MPIEXEC_EXECUTABLE}")
target_link_libraries(whittle_app PRIVATE whittle_core)
target_link_options(whittle_app PRIVATE LINKER:--gc-sections LINKER:--as-needed)
if(WHITTLE_SANITIZE)
  target_sources(whittle_app PRIVATE tests/sanitizers.c)
endif()
