nicasim_ikernel(rogue ${CMAKE_CURRENT_SOURCE_DIR}/ikernels/rogue
                ${PROJECT_BINARY_DIR}/tests/ikernels)

nicasim_library(nicasim_hw_kit
  SOURCES kit/bench.cpp kit/card.cpp kit/frames.cpp kit/ikernel_models.cpp kit/mixed_load.cpp
          kit/reference.cpp kit/scoreboard.cpp kit/streams.cpp kit/traffic.cpp
  PUBLIC nicasim_fpga GTest::gtest
  PRIVATE nicasim-verilated Boost::headers)
target_compile_definitions(nicasim_hw_kit PRIVATE NICASIM_ROGUE_PLUGIN="$<TARGET_FILE:ikernel-rogue>")
add_dependencies(nicasim_hw_kit ikernel-rogue)

nicasim_test(hw_test
  SOURCES containment_test.cpp control_test.cpp datapath_test.cpp flow_table_test.cpp
          timing_test.cpp
  LIBRARIES nicasim_hw_kit)
target_compile_definitions(hw_test PRIVATE
  NICASIM_REGISTER_TABLE="${PROJECT_SOURCE_DIR}/docs/registers.md"
  NICASIM_GENERATED_REGISTER_TABLE="${PROJECT_BINARY_DIR}/generated/registers.md")
add_dependencies(hw_test generated-docs)

add_library(stale_plugin MODULE ikernels/stale_plugin.cpp)
nicasim_conventions(stale_plugin)
set_target_properties(stale_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

nicasim_test(hw_simulation_test
  SOURCES device_test.cpp equivalence_test.cpp monitor_test.cpp single_top.cpp
  LIBRARIES nicasim_hw_kit nicasim_fabric nicasim_scheduler single_fpga)
target_compile_definitions(hw_simulation_test PRIVATE
  NICASIM_PLAIN_LIBRARY="$<TARGET_FILE:nicasim-verilated>"
  NICASIM_STALE_PLUGIN="$<TARGET_FILE:stale_plugin>")
add_dependencies(hw_simulation_test stale_plugin)
