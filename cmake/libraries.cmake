# libwhittle, and libwhittle_cut: the hierarchy's runtime, which needs no MPI, METIS or HDF5.

add_library(whittle SHARED $<TARGET_OBJECTS:whittle_core>)
target_link_libraries(whittle PRIVATE whittle_core)
set_target_properties(whittle PROPERTIES WHITTLE_MPI ${WHITTLE_MPI} EXPORT_PROPERTIES WHITTLE_MPI)

file(GLOB cut_sources CONFIGURE_DEPENDS src/cut/*.c)
add_library(whittle_cut SHARED ${cut_sources})
target_link_libraries(whittle_cut PRIVATE whittle_flags m)
set_target_properties(whittle_cut PROPERTIES EXPORT_NAME cut)

add_library(whittle::whittle ALIAS whittle)
add_library(whittle::cut ALIAS whittle_cut)

# The structs keep their layout from release to release (see include/whittle/status.h), and so the soname stays.
# Release 0.1's had another layout, and its sonames end in .0.1.
set_target_properties(whittle whittle_cut PROPERTIES SOVERSION 1)
foreach(library whittle whittle_cut)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${library} PRIVATE LINKER:--as-needed
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/package/exports.map)
endforeach()
