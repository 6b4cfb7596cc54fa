nicasim_library(nicasim_feed
  SOURCES input.cpp fix_checksums.cpp player.cpp playlist.cpp rig.cpp
  PUBLIC nicasim_fabric nicasim_replay nicasim_scheduler nicasim_trace
  PRIVATE nicasim_wire)
