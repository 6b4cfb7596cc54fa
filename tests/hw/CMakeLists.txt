nicasim_ikernel(rogue ${CMAKE_CURRENT_SOURCE_DIR}/ikernels/rogue
                ${PROJECT_BINARY_DIR}/tests/ikernels)
nicasim_ikernel(burglar ${CMAKE_CURRENT_SOURCE_DIR}/ikernels/burglar
                ${PROJECT_BINARY_DIR}/tests/ikernels)

nicasim_library(nicasim_hw_kit SOURCES mixed_load.cpp PUBLIC nicasim::kit fmt::fmt)
target_compile_definitions(nicasim_hw_kit PUBLIC NICASIM_ROGUE_PLUGIN="$<TARGET_FILE:ikernel-rogue>")
add_dependencies(nicasim_hw_kit ikernel-rogue ikernel-rogue-model)

# A program for each ikernel's tests. A .cmake file of the same name may add to it.
file(GLOB ikernel_tests CONFIGURE_DEPENDS ikernels/*_test.cpp)
foreach(source ${ikernel_tests})
  get_filename_component(name ${source} NAME_WE)
  nicasim_test(${name} SOURCES ${source} LIBRARIES nicasim::kit fmt::fmt)
  include(ikernels/${name}.cmake OPTIONAL)
endforeach()

# Without a shell around them, some of the shared packages' constants go unused.
nicasim_model(stream_checker TOP stream_checker NO_TRACE
  SOURCES ${PROJECT_SOURCE_DIR}/hw/lib/stream_checker.sv
  ARGUMENTS -DNICA_OPTIONAL_DEBUG_ASSERTS -Wno-UNUSEDPARAM)
nicasim_model(register_port TOP register_port NO_TRACE
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/register_port/register_port.sv ARGUMENTS -Wno-UNUSEDPARAM)

nicasim_test(hw_test
  SOURCES assertion_test.cpp checker_test.cpp containment_test.cpp control_test.cpp
          datapath_test.cpp flow_table_test.cpp memory_test.cpp model_slot_test.cpp timing_test.cpp
  LIBRARIES nicasim_hw_kit stream_checker)
target_compile_definitions(hw_test PRIVATE
  NICASIM_BURGLAR_PLUGIN="$<TARGET_FILE:ikernel-burglar>"
  NICASIM_REGISTER_TABLE="${PROJECT_SOURCE_DIR}/docs/registers.md"
  NICASIM_GENERATED_REGISTER_TABLE="${PROJECT_BINARY_DIR}/generated/registers.md")
add_dependencies(hw_test generated-docs ikernel-burglar ikernel-burglar-model)

add_library(stale_plugin MODULE ikernels/stale_plugin.cpp)
nicasim_conventions(stale_plugin)
set_target_properties(stale_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

nicasim_test(hw_simulation_test
  SOURCES device_test.cpp equivalence_test.cpp monitor_test.cpp single_top.cpp
  LIBRARIES nicasim_hw_kit nicasim_fpga nicasim_fabric nicasim_scheduler single_fpga)
target_compile_definitions(hw_simulation_test PRIVATE
  NICASIM_PLAIN_LIBRARY="$<TARGET_FILE:nicasim-verilated>"
  NICASIM_STALE_PLUGIN="$<TARGET_FILE:stale_plugin>")
add_dependencies(hw_simulation_test stale_plugin)

nicasim_test(register_port_test SOURCES register_port/register_port_test.cpp
             LIBRARIES register_port nicasim_registers)
