// Shared receive queues, and the XRC domains that some of them are in.
#pragma once

#include <infiniband/verbs.h>

#include "driver/verbs/context.h"
#include "driver/verbs/domains.h"
#include "driver/verbs/work_ring.h"

namespace nicasim::verbs {

struct XrcDomain : ibv_xrcd {
  abi::Handle handle;
};

ibv_xrcd* open_xrc_domain(ibv_context* context, ibv_xrcd_init_attr* attributes);

class SharedQueue : public ibv_srq {
 public:
  static SharedQueue& of(ibv_srq* srq) { return static_cast<SharedQueue&>(*srq); }

  // Writes the sizes that it really has back to `attributes`.
  SharedQueue(ibv_context* owner, ibv_srq_init_attr_ex& attributes);
  // Before it is deleted.
  void destroy();
  // With an empty mask, only a query.
  ibv_srq_attr modify(std::uint32_t mask, std::uint32_t limit);

  std::uint32_t number() const { return number_; }
  ReceiveRing& ring() { return ring_; }

 private:
  Needed::Use parent_domain_;
  ReceiveRing ring_;
  std::uint32_t number_ = 0;
  ibv_cq* xrc_cq_ = nullptr;
};

}  // namespace nicasim::verbs
