nicasim_library(nicasim_base SOURCES shared_memory.cpp unix_socket.cpp)
nicasim_library(nicasim_netlink SOURCES netlink.cpp PRIVATE PkgConfig::mnl)
nicasim_library(nicasim_secure_channel SOURCES secure_channel.cpp PRIVATE OpenSSL::SSL)
nicasim_library(nicasim_size SOURCES size.cpp)
