nicasim_library(nicasim_abi SOURCES unix_socket.cpp)
nicasim_library(nicasim_catalog_file SOURCES catalog_file.cpp)
nicasim_library(nicasim_verbs_abi SOURCES shared_memory.cpp verbs_commands.cpp PUBLIC nicasim_abi)
nicasim_library(nicasim_secure_channel SOURCES secure_channel.cpp PRIVATE OpenSSL::SSL)
