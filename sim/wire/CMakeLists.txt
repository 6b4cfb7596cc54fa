nicasim_library(nicasim_wire SOURCES address.cpp datagram.cpp offload.cpp roce.cpp
                PRIVATE fmt::fmt PkgConfig::deflate)
