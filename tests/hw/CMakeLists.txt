nicasim_ikernel(rogue ${CMAKE_CURRENT_SOURCE_DIR}/ikernels/rogue
                ${PROJECT_BINARY_DIR}/tests/ikernels)

nicasim_library(nicasim_hw_kit
  SOURCES kit/bench.cpp kit/card.cpp kit/frames.cpp kit/ikernel_models.cpp kit/mixed_load.cpp
          kit/reference.cpp kit/scoreboard.cpp kit/streams.cpp kit/traffic.cpp
  PUBLIC nicasim_fpga GTest::gtest
  PRIVATE nicasim-verilated Boost::headers)
target_compile_definitions(nicasim_hw_kit PRIVATE NICASIM_ROGUE_PLUGIN="$<TARGET_FILE:ikernel-rogue>")
add_dependencies(nicasim_hw_kit ikernel-rogue)

nicasim_test(hw_test SOURCES datapath_test.cpp LIBRARIES nicasim_hw_kit)
