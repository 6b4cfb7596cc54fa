nicasim_program(nicasim SOURCES main.cpp testbed_commands.cpp
                LIBRARIES nicasim_testbed Boost::program_options)
target_compile_definitions(nicasim PRIVATE NICASIM_VERSION="${PROJECT_VERSION}")
# What it starts and preloads.
add_dependencies(nicasim nica-manager nicasim-names nicasim-verbs)
