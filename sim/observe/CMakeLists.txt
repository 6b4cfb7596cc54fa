add_subdirectory(trace)
add_subdirectory(report)
add_subdirectory(replay)
