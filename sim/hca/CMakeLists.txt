nicasim_library(nicasim_hca
  SOURCES burst.cpp burst_pool.cpp client.cpp completion_queue.cpp congestion_control.cpp
          departed.cpp device.cpp diagnostics.cpp drop_evidence.cpp event_channel.cpp hca.cpp
          memory.cpp port.cpp process.cpp qp_transitions.cpp queue_pair.cpp rate_limiter.cpp
          reply_queue.cpp requester.cpp resident_qp.cpp responder.cpp send_work.cpp session.cpp
          work_queue.cpp
  PUBLIC nicasim_core nicasim_verbs_abi nicasim_wire)
