nicasim_library(nicasim_hca
  SOURCES burst.cpp burst_pool.cpp client.cpp completion_queue.cpp congestion_control.cpp
          device.cpp diagnostics.cpp drop_evidence.cpp event_channel.cpp hca.cpp host_memory.cpp
          memory.cpp memory_map.cpp port.cpp port_status.cpp process.cpp qp_transitions.cpp
          queue_allocator.cpp queue_pair.cpp rate_limiter.cpp reply_queue.cpp requester.cpp
          resident_qp.cpp responder.cpp send_work.cpp session.cpp unmap_watch.cpp work_queue.cpp
  PUBLIC nicasim_core nicasim_verbs_abi nicasim_wire)
