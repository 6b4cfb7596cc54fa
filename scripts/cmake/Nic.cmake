# A user's own NIC as a plug-in for --nic.

include_guard(GLOBAL)

# nicasim_nic(NAME SOURCES files... [TOP module] [FOLDERS folders...] [PARAMETERS NAME=VALUE...]
#             [ARGUMENTS for Verilator...])
# NAME.so in the current build folder, as the target nic-NAME. Other modules and include files are
# looked for in FOLDERS and beside the sources.
function(nicasim_nic name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "TOP" "SOURCES;FOLDERS;PARAMETERS;ARGUMENTS")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_SOURCES)
    message(FATAL_ERROR "expected nicasim_nic(NAME SOURCES files... [TOP module] ...)")
  endif()

  # Other people's designs have delays, and warnings of their own.
  set(arguments --cc --prefix Vnic -O3 --assert --no-timing --timescale-override 1ps/1ps
      --trace-fst --trace-structs --no-trace-params -Wno-fatal -Wno-lint -Wno-style)
  if(ARG_TOP)
    list(APPEND arguments --top-module ${ARG_TOP})
  endif()
  list(TRANSFORM ARG_PARAMETERS PREPEND -G)
  foreach(source IN LISTS ARG_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH beside)
    list(APPEND sources ${source})
    list(APPEND ARG_FOLDERS ${beside})
  endforeach()
  foreach(searched IN LISTS ARG_FOLDERS)
    cmake_path(ABSOLUTE_PATH searched)
    list(APPEND arguments -y ${searched})
  endforeach()
  list(APPEND arguments ${ARG_PARAMETERS} ${ARG_ARGUMENTS} ${sources})

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.verilated)
  set(units ${folder}/cycle.cpp ${folder}/trace.cpp ${folder}/setup.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/VerilateNic.cmake)
  add_custom_command(
    OUTPUT ${units} ${folder}/Vnic.h ${folder}/ports.inc
    COMMAND ${CMAKE_COMMAND} -DVERILATOR=${NICASIM_VERILATOR} -DFOLDER=${folder}
            "-DARGUMENTS=${arguments}" -P ${script}
    DEPENDS ${script} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RunVerilator.cmake ${sources}
    DEPFILE ${folder}/sources.d
    COMMENT "Verilating ${name}" VERBATIM)

  set(target nic-${name})
  add_library(${target} MODULE ${NICASIM_DATA_DIR}/sim/rtl/nic/plugin_main.cpp ${units})
  target_link_libraries(${target} PRIVATE nicasim::verilated)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_source_files_properties(${folder}/cycle.cpp PROPERTIES COMPILE_OPTIONS "-w;-g0;-O2")
  set_source_files_properties(${folder}/trace.cpp PROPERTIES COMPILE_OPTIONS "-w;-g0;-Og")
  set_source_files_properties(${folder}/setup.cpp PROPERTIES COMPILE_OPTIONS "-w;-g0;-O0")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                        CXX_VISIBILITY_PRESET hidden)
endfunction()
