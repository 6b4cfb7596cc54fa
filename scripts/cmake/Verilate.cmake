# Verilated models, and ikernels as plug-ins.

include_guard(GLOBAL)
include(Registers)

find_package(verilator REQUIRED)
set(NICASIM_VERILATOR ${VERILATOR_BIN} CACHE INTERNAL "")
set(NICASIM_VERILATOR_ROOT ${VERILATOR_ROOT} CACHE INTERNAL "")

add_custom_target(lint-rtl)

# The shell's sources, and the arguments that let Verilator find them.
function(nicasim_shell_rtl sources_variable arguments_variable)
  set(hw ${PROJECT_SOURCE_DIR}/hw)
  set(arguments
      ${PROJECT_BINARY_DIR}/generated/hw/regs_pkg.sv ${hw}/lib/stream_pkg.sv ${hw}/lib/net_pkg.sv
      ${hw}/lib/bus_pkg.sv ${hw}/lib/round_robin_pkg.sv ${hw}/ikernels/ports/ikernel_pkg.sv
      ${hw}/shell/shell_pkg.sv)
  set(sources ${PROJECT_BINARY_DIR}/generated/hw/regs_pkg.sv)
  foreach(folder lib ikernels/ports shell shell/control shell/ingress shell/egress shell/slot)
    file(GLOB files CONFIGURE_DEPENDS ${hw}/${folder}/*.sv ${hw}/${folder}/*.svh)
    list(APPEND sources ${files})
    list(APPEND arguments -y ${hw}/${folder})
  endforeach()
  set(${sources_variable} ${sources} PARENT_SCOPE)
  set(${arguments_variable} ${arguments} PARENT_SCOPE)
endfunction()

# nicasim_model(NAME TOP module [NO_TRACE] SOURCES files... [ARGUMENTS ...] [DEPENDS targets...])
# An object library with the class VNAME, made from the shell's sources and those given.
function(nicasim_model name)
  cmake_parse_arguments(ARG "NO_TRACE" "TOP" "SOURCES;ARGUMENTS;DEPENDS" ${ARGN})
  nicasim_shell_rtl(shell_sources arguments)
  list(APPEND arguments --top-module ${ARG_TOP} ${ARG_ARGUMENTS} ${ARG_SOURCES})
  if(NOT ARG_TOP STREQUAL "slot" AND NOT "-DNICA_SINGLE_MODEL" IN_LIST ARG_ARGUMENTS)
    list(FILTER shell_sources EXCLUDE REGEX "/shell/slot/")
  endif()

  add_custom_target(lint-${name} COMMAND ${NICASIM_VERILATOR} --lint-only -Wall ${arguments} VERBATIM)
  add_dependencies(lint-${name} nicasim_rtl_registers ${ARG_DEPENDS})
  add_dependencies(lint-rtl lint-${name})

  list(APPEND arguments --cc --prefix V${name} -O3 --assert -Wno-fatal --timescale 1ps/1ps
       --x-assign fast --output-split 0)
  if(NOT ARG_NO_TRACE)
    list(APPEND arguments --trace-fst --trace-structs --no-trace-params --trace-max-array 1
         --trace-max-width 512)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.verilated)
  set(units ${folder}/cycle.cpp ${folder}/trace.cpp ${folder}/setup.cpp)
  set(script ${PROJECT_SOURCE_DIR}/scripts/cmake/RunVerilator.cmake)
  add_custom_command(
    OUTPUT ${units} ${folder}/V${name}.h
    COMMAND ${CMAKE_COMMAND} -DVERILATOR=${NICASIM_VERILATOR} -DFOLDER=${folder}
            "-DARGUMENTS=${arguments}" -P ${script}
    DEPENDS ${script} ${shell_sources} ${ARG_SOURCES}
    COMMENT "Verilating ${name}" VERBATIM)

  add_library(${name} OBJECT ${units})
  add_dependencies(${name} nicasim_rtl_registers ${ARG_DEPENDS})
  target_include_directories(${name} SYSTEM PUBLIC ${folder})
  target_link_libraries(${name} PUBLIC nicasim-verilated)
  target_compile_options(${name} PRIVATE -w -g0 -fvisibility=hidden)
  set_source_files_properties(${folder}/cycle.cpp PROPERTIES COMPILE_OPTIONS -O2)
  set_source_files_properties(${folder}/trace.cpp PROPERTIES COMPILE_OPTIONS -Og)
  set_source_files_properties(${folder}/setup.cpp PROPERTIES COMPILE_OPTIONS -O0)
endfunction()

# nicasim_ikernel(NAME FOLDER OUTPUT_FOLDER): OUTPUT_FOLDER/NAME.so, as the target ikernel-NAME,
# from FOLDER/ikernel.toml and the .sv files beside it. NAME is the ikernel's module.
function(nicasim_ikernel name folder output_folder)
  set(generated ${PROJECT_BINARY_DIR}/generated/ikernels/${name})
  nicasim_generate(ikernel-sv ${generated}/${name}_pkg.sv ${folder}/ikernel.toml)
  nicasim_generate(plugin-cpp ${generated}/plugin_description.h ${folder}/ikernel.toml)
  add_custom_target(${name}_registers
                    DEPENDS ${generated}/${name}_pkg.sv ${generated}/plugin_description.h)

  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.sv)
  nicasim_model(${name}_slot TOP slot
    SOURCES ${generated}/${name}_pkg.sv ${sources} ${PROJECT_SOURCE_DIR}/hw/shell/slot/slot.sv
    ARGUMENTS -DNICA_IKERNEL=${name}
    DEPENDS ${name}_registers)

  set(target ikernel-${name})
  add_library(${target} MODULE ${PROJECT_SOURCE_DIR}/sim/fpga/plugin/plugin_main.cpp)
  nicasim_conventions(${target})
  target_link_libraries(${target} PRIVATE ${name}_slot)
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
  target_compile_definitions(${target} PRIVATE NICASIM_MODEL=V${name}_slot
                                               NICASIM_MODEL_HEADER="V${name}_slot.h")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${output_folder} CXX_VISIBILITY_PRESET hidden)
endfunction()
