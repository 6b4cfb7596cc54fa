nicasim_library(nicasim_fabric SOURCES fault_script.cpp interface.cpp interface_port.cpp link.cpp
                PUBLIC nicasim_core nicasim_wire)
