nicasim_library(nicasim_connect
  SOURCES address.cpp cm_exchange.cpp completion_queue.cpp deadline.cpp devices.cpp factory.cpp
          infinity_dialogue.cpp perftest_dialogue.cpp queue_pair.cpp records.cpp stream.cpp
          tcp_exchange.cpp
  PUBLIC PkgConfig::ibverbs
  PRIVATE PkgConfig::rdmacm Threads::Threads)
