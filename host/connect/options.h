#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <string>

#include "host/connect/deadline.h"

namespace nicasim::connect {

// How the two ends tell each other about their queue pairs.
enum class Exchange {
  kPerftest,      // every round of a perftest program, over TCP
  kPerftestBare,  // one round of perftest's record and nothing else, over TCP
  kInfinity,      // Infinity's record, over TCP. It addresses by LID
  kRdmaCm,
};

// The programs of perftest differ in their rounds.
enum class PerftestProgram {
  kRdmaBandwidth,  // ib_write_bw, ib_read_bw, ib_atomic_bw
  kSend,           // ib_send_bw, ib_send_lat
  kReadLatency,    // ib_read_lat, ib_atomic_lat
  kWriteLatency,   // ib_write_lat
};

struct Options {
  Exchange exchange = Exchange::kPerftest;
  PerftestProgram perftest_program = PerftestProgram::kRdmaBandwidth;

  // These narrow the choice of port and GID. rdma_cm takes both from the route instead.
  std::string device;
  std::string interface;
  std::optional<std::uint8_t> port;
  std::optional<std::uint32_t> gid_index;
  std::optional<ibv_mtu> mtu;  // the port's by default; 4096 for Infinity

  ibv_qp_type type = IBV_QPT_RC;  // or UC
  ibv_qp_cap capacity{.max_send_wr = 128, .max_recv_wr = 128, .max_send_sge = 1, .max_recv_sge = 1};
  std::optional<std::uint32_t> first_psn;  // random by default, and always with rdma_cm
  std::uint8_t reads = 16;                 // READs and atomics in flight each way, at most
  std::uint8_t ack_timeout = 14;           // 4.096 us times two to this power
  std::uint8_t retries = 7;
  std::uint8_t rnr_retries = 7;  // 7 is without end

  Timeout timeout = std::chrono::seconds(10);  // for making one connection
};

}  // namespace nicasim::connect
