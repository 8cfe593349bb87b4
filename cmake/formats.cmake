# The libraries behind glTF, HDF5 and PNG.
#
# Loading their shared builds, with the libcurl that HDF5's pulls in, would add a fifth to a small job. So
# programs take the static ones where those exist. libwhittle cannot: HDF5's is not position-independent.

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
list(GET HDF5_C_LIBRARIES 0 hdf5_shared)

function(whittle_link_lightly shared)
  string(REGEX REPLACE "\\.so$" ".a" archive ${shared})
  if(EXISTS ${archive})
    set(program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
    target_link_libraries(whittle_core INTERFACE "$<IF:${program},${archive},${shared}>")
  else()
    target_link_libraries(whittle_core INTERFACE ${shared})
  endif()
endfunction()

target_include_directories(whittle_core SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
whittle_link_lightly(${hdf5_shared})
foreach(name sz aec draco meshoptimizer expat deflate png)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  whittle_link_lightly(${${name}_LIBRARY})
endforeach()
# Nettle is under the LGPL, and has no dependencies of its own, so it stays shared.
find_library(nettle_LIBRARY nettle REQUIRED)
target_link_libraries(whittle_core INTERFACE ${nettle_LIBRARY} ${ZLIB_LIBRARIES} ${MPI_C_LIBRARIES} ${CMAKE_DL_LIBS} m)
