nicasim_program(nicactl
  SOURCES commands.cpp main.cpp monitor.cpp monitor_waveform.cpp table.cpp tenant_commands.cpp
  LIBRARIES nicasim_card nicasim_manager_client nicasim_size fmt::fmt
            nlohmann_json::nlohmann_json)
