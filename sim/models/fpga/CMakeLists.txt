nicasim_library(nicasim_fpga
  SOURCES bridge.cpp dram.cpp fpga_device.cpp hardware_counters.cpp mac.cpp shell_events.cpp
  PUBLIC nicasim_rtl nicasim_wire)
