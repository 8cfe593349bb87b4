# Each tests/fuzz/NAME.c is the libFuzzer program fuzz_NAME. ./dev fuzz instruments the rest of the build.

file(GLOB harnesses CONFIGURE_DEPENDS tests/fuzz/*.c)
foreach(source ${harnesses})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE whittle_core)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
