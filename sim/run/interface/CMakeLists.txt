nicasim_library(nicasim_interface
  SOURCES interface.cpp interface_port.cpp
  PUBLIC nicasim_core nicasim_netlink nicasim_wire)
