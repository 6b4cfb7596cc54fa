# The core: programs the card and keeps clients apart, with no sockets of its own.
nicasim_library(nicasim_manager
  SOURCES card.cpp catalog.cpp counters.cpp gateway.cpp manager.cpp netdev.cpp path.cpp
          request_reader.cpp session.cpp slot.cpp
  PUBLIC nicasim_registers
  PRIVATE fmt::fmt PkgConfig::uuid)

nicasim_program(nica-manager
  SOURCES listener.cpp main.cpp server.cpp simulated_card.cpp
  LIBRARIES nicasim_manager nicasim_abi Boost::program_options fmt::fmt Threads::Threads)
