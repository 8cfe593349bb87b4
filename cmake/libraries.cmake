# libwhittle, and libwhittle_cut: the hierarchy's runtime, which needs no MPI, METIS or HDF5.

add_library(whittle SHARED $<TARGET_OBJECTS:whittle_core>)
target_link_libraries(whittle PRIVATE whittle_core)

file(GLOB cut_sources CONFIGURE_DEPENDS src/cut/*.c)
add_library(whittle_cut SHARED ${cut_sources})
target_link_libraries(whittle_cut PRIVATE whittle_flags m)
set_target_properties(whittle_cut PROPERTIES EXPORT_NAME cut)

add_library(whittle::whittle ALIAS whittle)
add_library(whittle::cut ALIAS whittle_cut)

# Before 1.0, a minor version may change the interface.
set_target_properties(whittle whittle_cut PROPERTIES VERSION ${PROJECT_VERSION}
                                                     SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
foreach(library whittle whittle_cut)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${library} PRIVATE LINKER:--as-needed
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/package/exports.map)
endforeach()
