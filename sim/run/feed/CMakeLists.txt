nicasim_library(nicasim_feed
  SOURCES feed_run.cpp fix_checksums.cpp input.cpp instance.cpp player.cpp playlist.cpp
          register_bus.cpp
  PUBLIC nicasim_loop
  PRIVATE nicasim_card nicasim_wire)
