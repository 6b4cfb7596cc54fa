nicasim_program(nicactl
  SOURCES commands.cpp main.cpp table.cpp tenant_commands.cpp
  LIBRARIES nicasim_manager nicasim_manager_client fmt::fmt nlohmann_json::nlohmann_json)
