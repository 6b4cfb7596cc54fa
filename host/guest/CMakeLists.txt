nicasim_library(nicasim_guest
  SOURCES alias.cpp domain.cpp page_table.cpp queues.cpp region.cpp
  PUBLIC PkgConfig::ibverbs)
