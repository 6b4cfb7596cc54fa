find_package(GTest REQUIRED)

nicasim_library(nicasim-kit SHARED
  SOURCES bench.cpp card.cpp frames.cpp reference.cpp reference_slot.cpp scoreboard.cpp streams.cpp
          traffic.cpp
          # All of them, since a bench shows its bridge.
          $<TARGET_OBJECTS:nicasim_fpga> $<TARGET_OBJECTS:nicasim_rtl>
  PUBLIC GTest::gtest
  PRIVATE nicasim_fpga Boost::headers)
target_include_directories(nicasim-kit PUBLIC $<BUILD_INTERFACE:${NICASIM_GENERATED_DIR}>)
add_library(nicasim::kit ALIAS nicasim-kit)
