nicasim_library(nicasim_fabric SOURCES interface.cpp interface_port.cpp link.cpp
                PUBLIC nicasim_core nicasim_wire)
