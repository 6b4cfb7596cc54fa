nicasim_library(nicasim_fabric SOURCES fault_script.cpp interface.cpp interface_port.cpp link.cpp
                                       switch.cpp
                PUBLIC nicasim_core nicasim_netlink nicasim_wire)
