# The core: programs the card and keeps clients apart, with no sockets of its own.
nicasim_library(nicasim_manager
  SOURCES administration.cpp card.cpp catalog.cpp counters.cpp device.cpp dram_pool.cpp
          foreign_fd.cpp gateway.cpp manager.cpp messages.cpp monitor.cpp netdev.cpp no_lingering.cpp
          path.cpp policy.cpp request_reader.cpp session.cpp slot.cpp vm_session.cpp
  PUBLIC nicasim_registers
  PRIVATE nicasim_catalog_file fmt::fmt PkgConfig::uuid Threads::Threads)

nicasim_library(nicasim_simulated_card
  SOURCES simulated_card.cpp
  PRIVATE nicasim_abi nicasim_secure_channel fmt::fmt)

nicasim_program(nica-manager
  SOURCES fpga_route.cpp host_device.cpp host_port.cpp innova_card.cpp kernel_qps.cpp listener.cpp
          main.cpp netlink.cpp server.cpp vm_channels.cpp
  LIBRARIES nicasim_manager nicasim_simulated_card nicasim_abi Boost::program_options fmt::fmt
            PkgConfig::mnl Threads::Threads)
