# A user's SystemC module as a plug-in for --module.

include_guard(GLOBAL)

# nicasim_module(NAME SOURCE...)
# NAME.so in the current build folder, as the target module-NAME.
function(nicasim_module name)
  if(NOT ARGN)
    message(FATAL_ERROR "expected nicasim_module(NAME SOURCE...)")
  endif()
  # Only here, so that a project without modules needs no SystemC.
  find_package(PkgConfig REQUIRED QUIET)
  pkg_check_modules(systemc REQUIRED QUIET IMPORTED_TARGET systemc)

  set(target module-${name})
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE PkgConfig::systemc)
  target_include_directories(${target} PRIVATE ${NICASIM_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE SC_CPLUSPLUS=${NICASIM_SYSTEMC_STANDARD}
                                               SC_INCLUDE_DYNAMIC_PROCESSES)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
