# Drives a NICA card through its registers, wherever they are.
nicasim_library(nicasim_card
  SOURCES card.cpp catalog.cpp counters.cpp device.cpp dram_pool.cpp gateway.cpp innova_card.cpp
          monitor.cpp path.cpp slot.cpp
  PUBLIC nicasim_registers
  PRIVATE nicasim_catalog_file fmt::fmt PkgConfig::uuid)

nicasim_library(nicasim_simulated_card
  SOURCES simulated_card.cpp
  PRIVATE nicasim_base nicasim_secure_channel fmt::fmt)
