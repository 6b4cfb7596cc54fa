nicasim_library(nicasim_pacing SOURCES live_scheduler.cpp poller.cpp PUBLIC nicasim_scheduler)
