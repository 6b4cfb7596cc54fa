nicasim_library(nicasim_core SOURCES acceptor.cpp time.cpp log.cpp module_spec.cpp nearest.cpp progress_line.cpp
                        quantity.cpp replace_file.cpp
                PUBLIC nicasim_base fmt::fmt)
nicasim_library(nicasim_stats SOURCES stats.cpp
                PUBLIC nicasim_core PRIVATE nlohmann_json::nlohmann_json)
