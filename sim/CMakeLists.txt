add_subdirectory(core)
add_subdirectory(wire)
add_subdirectory(trace)
