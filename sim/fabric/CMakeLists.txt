nicasim_library(nicasim_fabric SOURCES link.cpp PUBLIC nicasim_core)
