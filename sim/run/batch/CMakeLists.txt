nicasim_library(nicasim_batch
  SOURCES batch_run.cpp event_log.cpp lockstep.cpp partition.cpp team.cpp watchdog.cpp
  PUBLIC nicasim_live nicasim_ranks)
