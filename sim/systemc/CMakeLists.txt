nicasim_library(nicasim_scheduler
  SOURCES kernel.cpp systemc_scheduler.cpp
  PUBLIC nicasim_core
  PRIVATE PkgConfig::systemc)
