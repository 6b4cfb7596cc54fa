nicasim_library(nicasim_abi SOURCES unix_socket.cpp)
