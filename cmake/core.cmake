# whittle_core holds everything below the command line.

add_library(whittle_flags INTERFACE)
target_include_directories(whittle_flags INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src
                                                   ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(whittle_flags INTERFACE _GNU_SOURCE)
# Contraction would make the output depend on the compiler and the processor.
target_compile_options(whittle_flags INTERFACE -ffp-contract=off -fno-math-errno -Wall -Wextra -Wconversion
                                               -Wno-psabi $<$<BOOL:${WHITTLE_WERROR}>:-Werror>)
# A struct of another version of a library would be overrun.
target_compile_options(whittle_flags INTERFACE $<$<COMPILE_LANGUAGE:C>:-Werror=incompatible-pointer-types>)

foreach(folder src/mesh src/cut src/measure src/qem src/comm src/store src/checkpoint src/io partition load merge simplify bake compare
               hierarchy pipeline)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  list(APPEND core_sources ${found})
endforeach()

add_library(whittle_core STATIC ${core_sources})
set_property(SOURCE src/checkpoint/checkpoint.c PROPERTY COMPILE_DEFINITIONS WHITTLE_VERSION="${PROJECT_VERSION}")
# Only these two files know of MPI. The tests compile them again for a target that has WITHOUT_MPI set.
set_property(SOURCE src/comm/mpi.c app/mpi.c PROPERTY COMPILE_DEFINITIONS
             "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:WITHOUT_MPI>>>:${mpi_definition}>")
target_link_libraries(whittle_core PUBLIC whittle_flags ${mpi_target} PkgConfig::JANSSON ZLIB::ZLIB ${METIS_LIBRARY}
                                          Threads::Threads m)

list(FILTER core_sources INCLUDE REGEX "\\.simd\\.c$")
# Vector code is compiled a second time for AVX2; see src/mesh/dispatch.h.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  if(core_sources)
    add_library(whittle_avx2 OBJECT ${core_sources})
    target_compile_definitions(whittle_avx2 PRIVATE SIMD_AVX2)
    target_compile_options(whittle_avx2 PRIVATE -mavx2 -mfma -mbmi -mpopcnt)
    target_link_libraries(whittle_avx2 PRIVATE whittle_flags ${mpi_target})
    target_sources(whittle_core PRIVATE $<TARGET_OBJECTS:whittle_avx2>)
    # Here the portable build is only a fallback, whose time goes to the C library's fmaf. Optimising it fully would
    # take a quarter of the whole build's time.
    set_property(SOURCE ${core_sources} PROPERTY COMPILE_OPTIONS
                 "$<$<AND:$<CONFIG:Release>,$<STREQUAL:$<TARGET_PROPERTY:NAME>,whittle_core>>:-O1>")
    # Instrumenting the same source twice would take a seventh of a sanitized build's time.
    if(WHITTLE_SANITIZE OR WHITTLE_SANITIZE_THREADS)
      set_property(SOURCE ${core_sources} APPEND PROPERTY COMPILE_OPTIONS
                   "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,whittle_core>:-fno-sanitize=all>")
    endif()
    # The wide files. The rest of the kernel works a fan at a time, or waits for memory.
    add_library(whittle_avx512 OBJECT src/qem/costs.simd.c)
    target_compile_definitions(whittle_avx512 PRIVATE SIMD_AVX512)
    target_compile_options(whittle_avx512 PRIVATE -mavx512dq -mavx512vl -mfma -mbmi -mpopcnt)
    target_link_libraries(whittle_avx512 PRIVATE whittle_flags ${mpi_target})
    target_sources(whittle_core PRIVATE $<TARGET_OBJECTS:whittle_avx512>)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  message(WARNING "GCC 12 leaves part of whittle's vector code scalar on AArch64. Clang does not: set CC=clang CXX=clang++.")
  # GCC 12's pass moves half of a vector above its definition, and the compiler then crashes.
  set_property(SOURCE ${core_sources} PROPERTY COMPILE_OPTIONS -fno-tree-pre)
endif()
