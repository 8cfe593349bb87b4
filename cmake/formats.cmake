# The libraries behind glTF, HDF5 and images.
#
# Loading their shared builds, with the libcurl that HDF5's pulls in, would add a fifth to a small job. So
# programs take the static ones where those exist. libwhittle cannot: HDF5's is not position-independent.

include(CheckCSourceCompiles)

set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")

function(whittle_link_lightly shared)
  string(REGEX REPLACE "\\.so$" ".a" archive ${shared})
  if(EXISTS ${archive})
    target_link_libraries(whittle_core INTERFACE "$<IF:${is_program},${archive},${shared}>")
  else()
    target_link_libraries(whittle_core INTERFACE ${shared})
  endif()
endfunction()

# What HDF5's archive needs depends on how it was built, so it is taken only if it links with libaec and zlib.
function(whittle_link_hdf5)
  list(GET HDF5_C_LIBRARIES 0 shared)
  string(REGEX REPLACE "\\.so$" ".a" archive ${shared})
  find_library(sz_ARCHIVE libsz.a)
  find_library(aec_ARCHIVE libaec.a)
  set(archives ${archive} ${sz_ARCHIVE} ${aec_ARCHIVE})
  if(EXISTS ${archive} AND sz_ARCHIVE AND aec_ARCHIVE)
    set(CMAKE_REQUIRED_INCLUDES ${HDF5_C_INCLUDE_DIRS})
    set(CMAKE_REQUIRED_LIBRARIES ${archives} ZLIB::ZLIB ${mpi_target} Threads::Threads ${CMAKE_DL_LIBS} m)
    check_c_source_compiles("#include <hdf5.h>\nint main(void) { return H5Fopen(\"\", 0, 0) < 0; }" HDF5_ARCHIVE_LINKS)
  endif()
  if(HDF5_ARCHIVE_LINKS)
    target_link_libraries(whittle_core INTERFACE "$<IF:${is_program},${archives},${shared}>")
  else()
    target_link_libraries(whittle_core INTERFACE ${shared})
  endif()
endfunction()

# Loading the shared libtiff and its codecs was measured at 1.7 ms, on top of a start of 2.6 ms.
# libtiff's archive is taken only if it links with those of its codecs. JBIG's is under the GPL, so it stays shared.
function(whittle_link_tiff)
  string(REGEX REPLACE "\\.so$" ".a" archives ${tiff_LIBRARY})
  foreach(name Lerc zstd lzma)
    find_library(${name}_ARCHIVE lib${name}.a)
    list(APPEND archives ${${name}_ARCHIVE})
  endforeach()
  find_library(jbig_LIBRARY jbig)
  list(APPEND archives ${jbig_LIBRARY})
  if(NOT archives MATCHES "NOTFOUND")
    set(CMAKE_REQUIRED_INCLUDES ${tiff_INCLUDE_DIR})
    set(CMAKE_REQUIRED_LIBRARIES ${archives} ${jpeg_LIBRARY} ${webp_LIBRARY} ${deflate_LIBRARY} ZLIB::ZLIB stdc++ m)
    check_c_source_compiles("#include <tiffio.h>\nint main(void) { return !TIFFOpen(\"\", \"r\"); }" TIFF_ARCHIVE_LINKS)
  endif()
  if(TIFF_ARCHIVE_LINKS)
    target_link_libraries(whittle_core INTERFACE "$<IF:${is_program},${archives},${tiff_LIBRARY}>")
  else()
    target_link_libraries(whittle_core INTERFACE ${tiff_LIBRARY})
  endif()
endfunction()

# Only one rank at a time calls HDF5 to write, so a serial build will do as well as a parallel one.
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(HDF5_IS_PARALLEL AND NOT WHITTLE_MPI)
  message(FATAL_ERROR "This HDF5 needs MPI. With -DWHITTLE_MPI=OFF, point HDF5_ROOT to a serial one.")
endif()
target_include_directories(whittle_core SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
whittle_link_hdf5()

whittle_find(draco draco/compression/decode.h)
whittle_find(meshoptimizer meshoptimizer.h)
whittle_find(expat expat.h)
whittle_find(deflate libdeflate.h)
whittle_find(lz4 lz4.h)
whittle_find(png png.h)
whittle_find(jpeg jpeglib.h)
whittle_find(webp webp/decode.h)
whittle_find(tiff tiffio.h)
whittle_link_tiff()
foreach(name draco meshoptimizer expat deflate lz4 png jpeg webp)
  whittle_link_lightly(${${name}_LIBRARY})
endforeach()
# Only --crs loads PROJ, by the name that a linker would have recorded; see hierarchy/tiles/crs.c. The folder is
# part of that name only where the loader would not look by itself.
whittle_find(proj proj.h)
whittle_find_header(proj_experimental proj_experimental.h)
file(REAL_PATH ${proj_LIBRARY} proj_file)
string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" proj_file ${proj_file})
cmake_path(GET proj_file PARENT_PATH proj_folder)
if(proj_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  cmake_path(GET proj_file FILENAME proj_file)
endif()
set_property(SOURCE hierarchy/tiles/crs.c PROPERTY COMPILE_DEFINITIONS WHITTLE_PROJ_LIBRARY="${proj_file}")
# Nettle is under the LGPL, and has no dependencies of its own, so it stays shared.
whittle_find(nettle nettle/base64.h)
target_link_libraries(whittle_core INTERFACE ${nettle_LIBRARY} ${ZLIB_LIBRARIES} ${mpi_target} ${CMAKE_DL_LIBS} m)
