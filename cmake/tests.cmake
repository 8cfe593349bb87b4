# Each tests/unit/test_NAME.c is the test unit.NAME, and each tests/e2e/test_NAME.py the test e2e.NAME.

enable_testing()
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
# The system's interpreter comes first, since it has the distribution's pytest and numpy.
find_program(WHITTLE_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS tests/unit/*.c)
list(FILTER unit_helpers EXCLUDE REGEX "/test_[^/]*$")
set(unit_libraries whittle_core PkgConfig::CMOCKA)
if(unit_helpers)
  add_library(whittle_unit_helpers STATIC ${unit_helpers})
  target_link_libraries(whittle_unit_helpers PUBLIC ${unit_libraries})
  set(unit_libraries whittle_unit_helpers)
endif()

foreach(source ${unit_tests})
  string(REGEX REPLACE ".*/test_(.*)\\.c$" "\\1" name ${source})
  add_executable(test_${name} ${source})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_link_libraries(test_${name} PRIVATE ${unit_libraries})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 600)
endforeach()

# The program and a test of the library as -DWHITTLE_MPI=OFF makes them, at the cost of two files. The linker takes
# these objects in place of whittle_core's, and e2e.without_mpi checks that nothing else has drawn in libmpi.
add_executable(whittle_without_mpi app/mpi.c src/comm/mpi.c)
target_link_libraries(whittle_without_mpi PRIVATE whittle_commands)
target_sources(test_interface PRIVATE src/comm/mpi.c)
set_target_properties(whittle_without_mpi test_interface PROPERTIES WITHOUT_MPI ON RUNTIME_OUTPUT_DIRECTORY tests)

# In any kind of build, this test validates the mesh after every pass of the kernel.
target_sources(test_dirty_meshes PRIVATE src/qem/validate.c)
target_compile_options(test_dirty_meshes PRIVATE -UNDEBUG)

# e2e.failures runs this under mpirun. Two of the unit tests have a part for MPI.
if(WHITTLE_MPI)
  add_executable(failures tests/mpi/failures.c)
  set_target_properties(failures PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_link_libraries(failures PRIVATE whittle_core)
  foreach(name arena_take log_reserve read_range write_range)
    target_link_options(failures PRIVATE LINKER:--wrap=${name})
  endforeach()
  set_property(SOURCE tests/unit/test_library.c tests/unit/test_resume.c PROPERTY COMPILE_DEFINITIONS WHITTLE_HAS_MPI)
endif()

# Tests preload this to make things happen at an exact moment.
add_library(mishaps MODULE tests/mpi/mishaps.c)
set_target_properties(mishaps PROPERTIES LIBRARY_OUTPUT_DIRECTORY tests C_VISIBILITY_PRESET default)
target_link_libraries(mishaps PRIVATE whittle_flags ${CMAKE_DL_LIBS})
target_compile_options(mishaps PRIVATE -fno-sanitize=all)

file(GLOB e2e_tests CONFIGURE_DEPENDS tests/e2e/test_*.py)
foreach(source ${e2e_tests})
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "\\1" name ${source})
  add_test(NAME e2e.${name} COMMAND ${WHITTLE_PYTHON} -B -m pytest -q -rs ${source})
  set_tests_properties(e2e.${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "WHITTLE=$<TARGET_FILE:whittle_app>;WHITTLE_MPIEXEC=$<$<BOOL:${WHITTLE_MPI}>:${MPIEXEC_EXECUTABLE}>")
endforeach()

# The longest start first, so that no core is idle at the end.
foreach(name checkpoint memory install failures hosts cluster_scripts simplify_scans simplify_appearance hierarchy
             simplify_shapes tiles_judged)
  set_tests_properties(e2e.${name} PROPERTIES COST 100)
endforeach()

add_subdirectory(examples)
if(WHITTLE_SANITIZE)
  foreach(program mpi_files mpi_in_situ test_resume failures)
    if(TARGET ${program})
      target_sources(${program} PRIVATE tests/sanitizers.c)
    endif()
  endforeach()
endif()
