nicasim_library(nicasim_core SOURCES time.cpp log.cpp PUBLIC nicasim_abi fmt::fmt)
