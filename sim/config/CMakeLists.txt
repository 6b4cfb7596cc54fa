nicasim_library(nicasim_config
  SOURCES fault_file.cpp nic_file.cpp switch_file.cpp testbed.cpp testbed_file.cpp toml_table.cpp
          topology.cpp traffic_file.cpp unused_settings.cpp
  PUBLIC nicasim_fabric nicasim_traffic nicasim_wire
  PRIVATE nicasim_fpga nicasim_size tomlplusplus::tomlplusplus)
