nicasim_library(nicasim_testbed
  SOURCES config.cpp config_file.cpp toml_table.cpp run_directory.cpp signals.cpp text_file.cpp
          process_tree.cpp fault_file.cpp nic_file.cpp traffic_file.cpp
          hosts/host_files.cpp hosts/mounts.cpp hosts/namespaces.cpp hosts/netlink.cpp
          hosts/network_stack.cpp hosts/sysfs.cpp
          descriptor_limit.cpp progress_watch.cpp switch_file.cpp timeout.cpp topology.cpp
          unused_settings.cpp
          batch/batch_run.cpp batch/chronicle.cpp batch/lockstep.cpp batch/partition.cpp
          batch/team.cpp batch/watchdog.cpp
          inline/card_gateway.cpp inline/inline_card.cpp
          launcher/bring_up.cpp launcher/command.cpp launcher/control_client.cpp
          launcher/control_server.cpp launcher/event_loop.cpp launcher/guard.cpp
          launcher/ctest.cpp launcher/detach.cpp launcher/timed_work.cpp
          launcher/host_environment.cpp launcher/output_relay.cpp launcher/process.cpp
          launcher/nic_build.cpp launcher/readiness.cpp launcher/run_steps.cpp launcher/testbed.cpp
          simulator/card_server.cpp simulator/hardware.cpp simulator/kernel_port.cpp
          simulator/next_hops.cpp simulator/nic_node.cpp
          simulator/node.cpp simulator/program_clock.cpp
          simulator/recorder.cpp simulator/simulator.cpp
  PUBLIC nicasim_fabric nicasim_ranks nicasim_traffic nicasim_wire
  PRIVATE nicasim_cm nicasim_hca nicasim_replay nicasim_scheduler nicasim_secure_channel
          nicasim_catalog_file nicasim_nic nicasim_size nicasim_stats nicasim_timeline
          nicasim_trace PkgConfig::mnl Threads::Threads tomlplusplus::tomlplusplus)
set_property(SOURCE hosts/sysfs.cpp PROPERTY COMPILE_DEFINITIONS NICASIM_VERSION="${PROJECT_VERSION}")
