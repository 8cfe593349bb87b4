set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_package(ZLIB REQUIRED)

# Sets NAME_INCLUDE_DIR, and lets all of whittle's code include from there.
function(whittle_find_header name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  include_directories(SYSTEM ${${name}_INCLUDE_DIR})
endfunction()

# The same, and sets NAME_LIBRARY. Not every system gives these libraries a CMake package or a pkg-config file.
function(whittle_find name header)
  whittle_find_header(${name} ${header})
  string(TOLOWER ${name} library)
  find_library(${name}_LIBRARY ${library} REQUIRED)
endfunction()

whittle_find(METIS metis.h)
whittle_find_header(FAST_FLOAT fast_float/fast_float.h)
whittle_find_header(cglm cglm/cglm.h)
whittle_find_header(xxhash xxhash.h)
