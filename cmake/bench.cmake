# Each bench/programs/NAME.c or NAME.cpp is the target bench_NAME, which a topic builds when it needs it.
# It links whittle_core, unless bench_NAME_libraries names others.

set(bench_assimp_libraries assimp)
set(bench_meshoptimizer_libraries whittle_flags meshoptimizer)
set(bench_cgal_libraries gmp mpfr) # CGAL itself is headers

file(GLOB bench_programs CONFIGURE_DEPENDS bench/programs/*.c bench/programs/*.cpp)
foreach(source ${bench_programs})
  get_filename_component(name ${source} NAME_WE)
  if(NOT DEFINED bench_${name}_libraries)
    set(bench_${name}_libraries whittle_core)
  endif()
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY bench)
  target_link_libraries(bench_${name} PRIVATE ${bench_${name}_libraries})
endforeach()

add_library(bench_kd_order MODULE EXCLUDE_FROM_ALL bench/kd_order.c)
set_target_properties(bench_kd_order PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME kd_order LIBRARY_OUTPUT_DIRECTORY bench
                                                C_VISIBILITY_PRESET default)
