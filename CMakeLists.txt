cmake_minimum_required(VERSION 3.22)
project(whittle VERSION 0.1.0 DESCRIPTION "A distributed simplifier for huge triangle meshes" LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(WHITTLE_TESTS "Build the tests, which need cmocka, pytest and numpy" OFF)
option(WHITTLE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/dependencies.cmake)
include(cmake/core.cmake)
include(cmake/app.cmake)
if(WHITTLE_TESTS)
  include(cmake/tests.cmake)
endif()
