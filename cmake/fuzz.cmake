# The libFuzzer programs. ./dev fuzz instruments the rest of their build.

add_executable(fuzz_files EXCLUDE_FROM_ALL tests/fuzz/files.c)
target_link_libraries(fuzz_files PRIVATE whittle_core -fsanitize=fuzzer)

add_executable(fuzz_images EXCLUDE_FROM_ALL tests/fuzz/images.c)
target_link_libraries(fuzz_images PRIVATE whittle_core -fsanitize=fuzzer)

add_executable(fuzz_pages EXCLUDE_FROM_ALL tests/fuzz/pages.c ${cut_sources})
target_link_libraries(fuzz_pages PRIVATE whittle_flags m -fsanitize=fuzzer)
