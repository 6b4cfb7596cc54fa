nicasim_library(nicasim_assembly
  SOURCES card_server.cpp hardware.cpp kernel_port.cpp next_hops.cpp nic_node.cpp node.cpp
          recorder.cpp
  PUBLIC nicasim_cm nicasim_fabric nicasim_launch nicasim_nic nicasim_replay nicasim_scheduler
         nicasim_stats nicasim_timeline nicasim_traffic
  PRIVATE nicasim_catalog_file)
