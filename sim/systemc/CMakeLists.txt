nicasim_library(nicasim_scheduler
  SOURCES systemc_kernel.cpp systemc_scheduler.cpp
  PUBLIC nicasim_core
  PRIVATE PkgConfig::systemc)
