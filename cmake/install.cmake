# What `cmake --install` and `cpack` put in place.

include(CMakePackageConfigHelpers)

set_target_properties(whittle_app whittle PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for a module's MPI
# All that is installed, but for the viewer.
add_custom_target(whittle_installed)
add_dependencies(whittle_installed whittle_app whittle whittle_cut)
install(TARGETS whittle_app)
install(TARGETS whittle whittle_cut EXPORT whittle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/whittle TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY cluster-scripts DESTINATION ${CMAKE_INSTALL_DATADIR}/whittle USE_SOURCE_PERMISSIONS OPTIONAL)
install(FILES cmake/package/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME whittle)

# The headers name no other library's types, so users need find no dependency.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/whittle)
install(EXPORT whittle NAMESPACE whittle:: FILE whittle-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(whittle-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/whittle-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library whittle whittle_cut)
  configure_file(cmake/package/library.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

# One man page for the program and one for each command, all made from --help.
find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS app/commands.inc)
  file(STRINGS app/commands.inc pages REGEX "^COMMAND")
  list(TRANSFORM pages REPLACE "^COMMAND\\((.*)\\).*" "whittle-\\1")
  foreach(page whittle ${pages})
    string(REGEX REPLACE "^whittle-?" "" command ${page})
    add_custom_command(
      OUTPUT ${page}.1 DEPENDS whittle_app VERBATIM
      COMMAND ${HELP2MAN} --no-info --name "${PROJECT_DESCRIPTION}" --help-option "${command} --help"
              --output ${page}.1 $<TARGET_FILE:whittle_app>
      # One example a line.
      COMMAND sed -i -E [[/^\.SH EXAMPLES/,$ s/^(whittle|mpirun) /.br\n&/]] ${page}.1)
    list(APPEND manual ${PROJECT_BINARY_DIR}/${page}.1)
  endforeach()
  add_custom_target(whittle_manual ALL DEPENDS ${manual})
  add_dependencies(whittle_installed whittle_manual)
  install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "whittle" CACHE STRING "The package's Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(REGEX REPLACE ".*\\.so\\." "libproj" CPACK_DEBIAN_PACKAGE_RECOMMENDS ${proj_file}) # for tiles --crs
if(WHITTLE_MPI)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS mpi-default-bin) # the launcher, for jobs across machines
endif()
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
