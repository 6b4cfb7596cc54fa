# The core: keeps clients apart, with no sockets of its own.
nicasim_library(nicasim_manager
  SOURCES administration.cpp foreign_fd.cpp manager.cpp messages.cpp netdev.cpp no_lingering.cpp
          policy.cpp request_reader.cpp session.cpp vm_session.cpp
  PUBLIC nicasim_card
  PRIVATE fmt::fmt PkgConfig::uuid Threads::Threads)

nicasim_program(nica-manager
  SOURCES fpga_route.cpp host_device.cpp host_port.cpp kernel_qps.cpp listener.cpp main.cpp
          server.cpp vm_channels.cpp
  LIBRARIES nicasim_manager nicasim_simulated_card nicasim_base nicasim_netlink
            Boost::program_options fmt::fmt Threads::Threads)
