nicasim_library(nica-memcached-preload SHARED SOURCES cache.cpp preload.cpp request_scanner.cpp
                PRIVATE nica nicasim_registers ${CMAKE_DL_LIBS})
# Fortified headers define some of the functions that it replaces.
target_compile_options(nica-memcached-preload PRIVATE -U_FORTIFY_SOURCE)
nicasim_program(nica-memcached SOURCES launcher.cpp LIBRARIES nicasim_examples nicasim_registers)
add_dependencies(nica-memcached nica-memcached-preload)
