nicasim_program(nicasim SOURCES main.cpp LIBRARIES nicasim_core Boost::program_options)
target_compile_definitions(nicasim PRIVATE NICASIM_VERSION="${PROJECT_VERSION}")
