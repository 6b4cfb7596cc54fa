nicasim_library(nicasim_traffic
  SOURCES flow_data.cpp flow_end.cpp host_traffic.cpp summary.cpp
  PUBLIC nicasim_hca)
