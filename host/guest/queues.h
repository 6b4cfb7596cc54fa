// Posts chains of work requests that lie in a guest's memory. See docs/guest.md.
//
// The requests are the ibv_send_wr and ibv_recv_wr of this machine, in which every pointer is a
// guest address or a Handle. They are read once and never written.
#pragma once

#include <infiniband/verbs.h>

#include <string>

#include "host/guest/domain.h"

namespace nicasim::guest {

struct PostResult {
  int error = 0;       // what the guest's ibv_post_* returns
  Address bad_wr = 0;  // the first request not posted; all before it were
  std::string cause;
};

// The queue and the domain must outlive it. Threads may post at once.
class QueuePair {
 public:
  // RC, UC or UD, in the domain's PD.
  QueuePair(const Domain& domain, ibv_qp* qp);

  PostResult post_send(Address first) const;
  PostResult post_recv(Address first) const;

 private:
  const Domain& domain_;
  ibv_qp* qp_;
  ibv_qp_cap capacity_;
};

class SharedReceiveQueue {
 public:
  SharedReceiveQueue(const Domain& domain, ibv_srq* srq);

  PostResult post_recv(Address first) const;

 private:
  const Domain& domain_;
  ibv_srq* srq_;
  ibv_srq_attr capacity_{};
};

}  // namespace nicasim::guest
