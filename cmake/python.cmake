# The Python module. build/python/whittle is a package that works in place, and python/backend/ makes a wheel of
# what the component `wheel` installs. Python loads the library through ctypes, so no Python header is needed.

# It has the program's commands, with a session of its own.
file(GLOB python_sources CONFIGURE_DEPENDS python/native/*.c)
add_library(whittle_python MODULE ${python_sources} app/mpi.c
            "$<FILTER:$<TARGET_OBJECTS:whittle_commands>,EXCLUDE,/app/(main|session|shrinking)\\.c\\.o$>")
# app/mpi.c serves only the program, which starts MPI itself.
set_target_properties(whittle_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY python/whittle WITHOUT_MPI ON
                                                INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_definitions(whittle_python PRIVATE WHITTLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(whittle_python PRIVATE whittle_core)
target_link_options(whittle_python PRIVATE LINKER:--wrap=argp_error LINKER:-Bsymbolic LINKER:--as-needed
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/package/exports.map)
add_dependencies(whittle_installed whittle_python)

file(GLOB python_modules CONFIGURE_DEPENDS python/whittle/*.py python/whittle/py.typed)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/whittle)
foreach(module ${python_modules})
  get_filename_component(name ${module} NAME)
  if(NOT IS_SYMLINK ${PROJECT_BINARY_DIR}/python/whittle/${name})
    file(CREATE_LINK ${module} ${PROJECT_BINARY_DIR}/python/whittle/${name} SYMBOLIC COPY_ON_ERROR)
  endif()
endforeach()

add_custom_target(whittle_wheel)
add_dependencies(whittle_wheel whittle_app whittle_python)
set(wheel_data whittle-${PROJECT_VERSION}.data)
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES ${python_modules} DESTINATION whittle ${in_wheel})
install(TARGETS whittle_python DESTINATION whittle ${in_wheel})
install(TARGETS whittle_app DESTINATION ${wheel_data}/scripts ${in_wheel})
if(WHITTLE_VIEWER)
  add_dependencies(whittle_wheel whittle_viewer)
  install(TARGETS whittle_server DESTINATION ${wheel_data}/data/${viewer_destination} ${in_wheel})
  install(FILES ${page_files} DESTINATION ${wheel_data}/data/${viewer_destination} ${in_wheel})
endif()
