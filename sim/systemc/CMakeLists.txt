nicasim_library(nicasim_scheduler
  SOURCES kernel.cpp systemc_scheduler.cpp
  PUBLIC nicasim_core
  PRIVATE PkgConfig::systemc)

nicasim_library(nicasim_modules
  SOURCES cable_transactor.cpp host_bus_transactors.cpp host_seams.cpp memory_transactor.cpp
          modules.cpp register_transactors.cpp tracer.cpp transactor.cpp
  PUBLIC nicasim_scheduler nicasim_stats
  PRIVATE PkgConfig::systemc ${CMAKE_DL_LIBS})
target_compile_definitions(nicasim_modules PRIVATE SC_INCLUDE_DYNAMIC_PROCESSES SC_INCLUDE_FX)
