add_subdirectory(libnica)
add_subdirectory(nicactl)
add_subdirectory(examples)
