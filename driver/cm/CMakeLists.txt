# Part of the preloaded library. Objects, because nothing there refers to the hooks.
add_library(nicasim_cm_driver OBJECT channel.cpp hooks.cpp route.cpp)
nicasim_conventions(nicasim_cm_driver)
set_target_properties(nicasim_cm_driver PROPERTIES CXX_VISIBILITY_PRESET hidden)
# A thread cancelled while it waits for an event unwinds through this code. Without cleanups, that
# needs nothing from the library's private copy of the C++ runtime. Fortified headers define open.
target_compile_options(nicasim_cm_driver PRIVATE -fno-exceptions -U_FORTIFY_SOURCE)
