nicasim_library(nicasim_examples SOURCES program.cpp PRIVATE Boost::program_options)

nicasim_program(nica-passthrough-server
  SOURCES passthrough_server.cpp LIBRARIES nica nicasim_examples nicasim_registers)
nicasim_program(nica-threshold-server
  SOURCES threshold_server.cpp LIBRARIES nica nicasim_examples nicasim_registers)
nicasim_program(nica-echo-server
  SOURCES echo_server.cpp LIBRARIES nica nicasim_examples nicasim_registers)
nicasim_program(nica-pktgen
  SOURCES pktgen_client.cpp LIBRARIES nica nicasim_examples nicasim_registers)
nicasim_program(nica-coap-server
  SOURCES coap_server.cpp LIBRARIES nica nicasim_examples nicasim_registers OpenSSL::Crypto)
nicasim_program(nica-cms-server
  SOURCES cms_server.cpp LIBRARIES nica nicasim_examples nicasim_registers)
nicasim_program(nica-load SOURCES load_client.cpp LIBRARIES nicasim_examples)

add_subdirectory(memcached)
add_subdirectory(verbs)
