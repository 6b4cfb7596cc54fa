nicasim_library(nicasim_ranks SOURCES launch.cpp ranks.cpp PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

# Only this library links MPI, and only a split run loads it.
option(NICASIM_MPI "Build split runs, if Open MPI is installed" ON)
if(NICASIM_MPI)
  pkg_check_modules(mpi QUIET IMPORTED_TARGET ompi-c)
endif()
if(NICASIM_MPI AND mpi_FOUND)
  nicasim_library(nicasim-mpi SHARED SOURCES mpi_ranks.cpp PRIVATE PkgConfig::mpi)
  target_compile_definitions(nicasim-mpi PRIVATE OMPI_SKIP_MPICXX)
  add_dependencies(nicasim_ranks nicasim-mpi)
endif()
