# nicactl shares the library's end of the manager's protocol.
nicasim_library(nicasim_manager_client
  SOURCES connection.cpp fork_safe_mutex.cpp
  PUBLIC nicasim_base Threads::Threads)

nicasim_library(nica SHARED
  SOURCES instance.cpp nica.cpp ring_queue.cpp
  PUBLIC PkgConfig::ibverbs PkgConfig::uuid
  PRIVATE nicasim_manager_client)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libnica.map)
target_link_options(nica PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(nica PROPERTIES LINK_DEPENDS ${exports})

set(headers ${PROJECT_BINARY_DIR}/include)
configure_file(nica.h ${headers}/nica.h COPYONLY)
configure_file(compat/infiniband/driver.h ${headers}/nica-compat/infiniband/driver.h COPYONLY)
target_include_directories(nica INTERFACE $<BUILD_INTERFACE:${headers}>)
