# Preloaded into every program under --clock sim, so it needs nothing but libc.
nicasim_library(nicasim-clock SHARED
  SOURCES clocks.cpp cycle_counter.cpp new_programs.cpp process_time.cpp PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(nicasim-clock PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(nicasim-clock PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--exclude-libs,ALL,--gc-sections,-z,defs)
