cmake_minimum_required(VERSION 3.22)
project(dynjit VERSION 0.1.0 DESCRIPTION "Batched robot dynamics, JIT-compiled for GPU and CPU" LANGUAGES C CXX)

option(DYNJIT_BUILD_COMMAND "Build the dynjit command" ${PROJECT_IS_TOP_LEVEL})
option(DYNJIT_BUILD_TESTS "Build the tests and the emulated driver" ${PROJECT_IS_TOP_LEVEL})
option(DYNJIT_WERROR "Treat warnings as errors" OFF)
set(DYNJIT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(lib)
if(DYNJIT_BUILD_COMMAND OR DYNJIT_BUILD_TESTS)
  add_subdirectory(tools/cli)
endif()
include(cmake/Install.cmake)
if(DYNJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
