nicasim_program(nicasim SOURCES main.cpp testbed_commands.cpp
                LIBRARIES nicasim_testbed Boost::program_options)
target_compile_definitions(nicasim PRIVATE NICASIM_VERSION="${PROJECT_VERSION}")
