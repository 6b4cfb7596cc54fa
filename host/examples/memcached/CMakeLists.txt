nicasim_library(nica-memcached-preload SHARED SOURCES preload.cpp
                PRIVATE nica nicasim_registers ${CMAKE_DL_LIBS})
nicasim_program(nica-memcached SOURCES launcher.cpp LIBRARIES nicasim_examples nicasim_registers)
add_dependencies(nica-memcached nica-memcached-preload)
