nicasim_library(nicasim_nic
  SOURCES control_port.cpp nic_device.cpp pin.cpp pinout.cpp streams.cpp
  PUBLIC nicasim_core
  PRIVATE nicasim_fpga nicasim_wire)
