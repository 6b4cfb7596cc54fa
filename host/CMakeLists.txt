add_subdirectory(libnica)
