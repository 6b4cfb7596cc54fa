nicasim_library(nicasim_loop
  SOURCES recorder.cpp run_loop.cpp stop_signal.cpp
  PUBLIC nicasim_assembly nicasim_replay nicasim_report nicasim_trace)
