# How every target of the project is compiled, and where it lands.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_LIBDIR lib)  # where the programs look, on every distribution

# Cached, so that a project that has added this one as a subdirectory sees them.
set(NICASIM_DATA_DIR ${PROJECT_SOURCE_DIR} CACHE INTERNAL "")
set(NICASIM_INCLUDE_DIR ${PROJECT_SOURCE_DIR} CACHE INTERNAL "")

# Without a build type: optimised, with assertions and line tables.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Written by us, as opposed to generated: includes start at the root, and warnings are on.
# Parsing headers is most of a file's cost, so a target's files are compiled several at a time.
function(nicasim_conventions target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NICASIM_UNITY} UNITY_BUILD_BATCH_SIZE 8)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${NICASIM_WERROR}>:-Werror>)
endfunction()

# Install.cmake, which comes before tests/, installs every program and shared library so far.
function(_nicasim_mark_product target)
  set_property(GLOBAL APPEND PROPERTY NICASIM_PRODUCTS ${target})
endfunction()

# nicasim_library(NAME [SHARED] SOURCES ... [PUBLIC libraries...] [PRIVATE libraries...])
function(nicasim_library name)
  cmake_parse_arguments(ARG "SHARED" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(ARG_SHARED)
    add_library(${name} SHARED ${ARG_SOURCES})
    _nicasim_mark_product(${name})
  else()
    add_library(${name} STATIC ${ARG_SOURCES})
  endif()
  nicasim_conventions(${name})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# nicasim_program(NAME SOURCES ... [LIBRARIES ...])
function(nicasim_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  _nicasim_mark_product(${name})
  nicasim_conventions(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES})
endfunction()
