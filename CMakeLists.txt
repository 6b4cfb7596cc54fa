cmake_minimum_required(VERSION 3.22)
project(nicasim VERSION 0.1.0 LANGUAGES C CXX)

option(NICASIM_TESTS "Build the tests" ON)
option(NICASIM_WERROR "Treat warnings as errors" OFF)
option(NICASIM_UNITY "Compile several source files at a time" ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/scripts/cmake)
include(Conventions)
include(Dependencies)

add_subdirectory(hw)
add_subdirectory(driver)
add_subdirectory(host)
add_subdirectory(sim)
include(Install)

if(NICASIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
