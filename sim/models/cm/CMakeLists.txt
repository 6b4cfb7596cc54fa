nicasim_library(nicasim_cm
  SOURCES agent.cpp channel.cpp connection.cpp exchange.cpp host.cpp identifier.cpp lookup.cpp
          messages.cpp port_table.cpp qp_attributes.cpp router.cpp service.cpp socket_address.cpp
  PUBLIC nicasim_base nicasim_core nicasim_hca nicasim_wire)
