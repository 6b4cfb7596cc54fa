nicasim_library(nicasim_trace
  SOURCES earlier_results.cpp output_directory.cpp output_file.cpp pcap_writer.cpp pcapng_writer.cpp
          input_file.cpp pcap_source.cpp pcapng_source.cpp link_layer.cpp capture_reader.cpp
  PUBLIC nicasim_core
  PRIVATE PkgConfig::pcap PkgConfig::deflate ZLIB::ZLIB)
