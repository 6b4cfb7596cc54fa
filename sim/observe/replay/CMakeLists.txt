nicasim_library(nicasim_replay
  SOURCES comparison.cpp instruments.cpp journal_file.cpp records.cpp replayer.cpp
          triggered_waves.cpp
  PUBLIC nicasim_fpga nicasim_trace
  PRIVATE nicasim_fabric PkgConfig::deflate)
target_compile_definitions(nicasim_replay PRIVATE NICASIM_VERSION="${PROJECT_VERSION}")
