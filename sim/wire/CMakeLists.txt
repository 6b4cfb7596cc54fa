nicasim_library(nicasim_wire SOURCES address.cpp PRIVATE fmt::fmt PkgConfig::deflate)
