# `whittle view` is always built. Its page and its server are optional, and go to viewer/ beside the program.

option(WHITTLE_VIEWER "Build the viewer, which needs Node.js, clang for WebAssembly and libmicrohttpd" OFF)

set(viewer_destination ${CMAKE_INSTALL_LIBDIR}/whittle/viewer)
file(RELATIVE_PATH viewer_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/whittle/viewer)
target_sources(whittle_commands PRIVATE app/view/distances.c app/view/export.c app/view/listing.c app/view/models.c
                                        app/view/scratch.c app/view/site.c)
set_source_files_properties(app/view/site.c PROPERTIES COMPILE_DEFINITIONS
                                                       WHITTLE_INSTALLED_VIEWER="${viewer_from_program}")
target_link_libraries(whittle_commands PUBLIC ${CMAKE_DL_LIBS})
if(NOT WHITTLE_VIEWER)
  return()
endif()

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
find_program(WHITTLE_NPM npm REQUIRED)
find_program(WHITTLE_WASM_CC clang REQUIRED)
set(viewer_source ${PROJECT_SOURCE_DIR}/viewer)
set(viewer_binary ${PROJECT_BINARY_DIR}/viewer)

add_library(whittle_server MODULE app/view/server.c)
set_target_properties(whittle_server PROPERTIES PREFIX "" OUTPUT_NAME server LIBRARY_OUTPUT_DIRECTORY ${viewer_binary}
                                                C_VISIBILITY_PRESET hidden)
target_link_libraries(whittle_server PRIVATE whittle_flags PkgConfig::MICROHTTPD)

add_custom_command(
  OUTPUT ${viewer_source}/node_modules/.package-lock.json
  COMMAND ${WHITTLE_NPM} ci --ignore-scripts --no-audit --no-fund --loglevel error
  DEPENDS ${viewer_source}/package-lock.json
  WORKING_DIRECTORY ${viewer_source}
  COMMENT "Fetching the viewer's npm packages")

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/cut/* viewer/page/* viewer/src/* viewer/wasm/*)
set(page_files index.html viewer.js viewer.css KTX2Loader.js basis_transcoder.js basis_transcoder.wasm)
list(TRANSFORM page_files PREPEND ${viewer_binary}/)
add_custom_command(
  OUTPUT ${page_files}
  COMMAND ${CMAKE_COMMAND} -E env WASM_CC=${WHITTLE_WASM_CC} ${WHITTLE_NPM} run --silent page -- --outDir
          ${viewer_binary} --emptyOutDir false
  DEPENDS ${page_sources} include/whittle/cut.h viewer/build-wasm.sh viewer/vite.config.ts
          ${viewer_source}/node_modules/.package-lock.json
  WORKING_DIRECTORY ${viewer_source}
  COMMENT "Building the viewer's page")
add_custom_target(whittle_viewer ALL DEPENDS ${page_files} whittle_server)

install(TARGETS whittle_server LIBRARY DESTINATION ${viewer_destination})
install(FILES ${page_files} DESTINATION ${viewer_destination})

if(WHITTLE_TESTS)
  find_program(WHITTLE_CHROMIUM NAMES chromium chromium-browser google-chrome)
  add_test(NAME viewer.browser COMMAND ${WHITTLE_NPM} test --silent WORKING_DIRECTORY ${viewer_source})
  set_tests_properties(viewer.browser PROPERTIES COST 100 TIMEOUT 900 ENVIRONMENT
    "WHITTLE=$<TARGET_FILE:whittle_app>;WHITTLE_PYTHON=${WHITTLE_PYTHON};CHROMIUM=${WHITTLE_CHROMIUM}")
  if(NOT WHITTLE_CHROMIUM)
    set_tests_properties(viewer.browser PROPERTIES DISABLED TRUE)
  endif()
endif()
