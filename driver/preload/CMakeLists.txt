# Part of the preloaded library. Objects, because nothing there refers to the hooks.
add_library(nicasim_preload OBJECT host.cpp new_programs.cpp)
nicasim_conventions(nicasim_preload)
set_target_properties(nicasim_preload PROPERTIES CXX_VISIBILITY_PRESET hidden)
