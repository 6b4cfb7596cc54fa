// The verbs side of a custom ring: a UC queue pair that receives from the FPGA.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <string>

#include "host/connect/owned.h"

namespace nicasim::libnica {

// A protection domain and the context that it lives in.
class Domain;

// Frees a domain as soon as the program has deregistered its memory from it.
struct DomainDeleter {
  void operator()(Domain* domain) const;
};

class RingQueue {
 public:
  // Uses the RDMA device that has a RoCE v2 IPv4 address on `netdev`; ENODEV if there is none.
  RingQueue(const std::string& netdev, std::uint32_t depth);

  ibv_pd* pd() const { return qp_->pd; }
  ibv_cq* cq() const { return cq_.get(); }
  ibv_qp* qp() const { return qp_.get(); }

 private:
  std::unique_ptr<Domain, DomainDeleter> domain_;
  connect::Owned<ibv_cq, ibv_destroy_cq> cq_;
  connect::Owned<ibv_qp, ibv_destroy_qp> qp_;
};

}  // namespace nicasim::libnica
