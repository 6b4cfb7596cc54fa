// Protection domains, and the regions, windows and addresses in them.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>

#include "driver/abi/verbs_commands.h"

namespace nicasim::verbs {

struct Region : ibv_mr {
  abi::RegisterMemory registration;
};

struct Address : ibv_ah {
  abi::AddressVector vector;
};

ibv_pd* allocate_pd(ibv_context* context);

ibv_mr* register_memory(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                        unsigned access);
void reregister_memory(ibv_mr* mr, int flags, ibv_pd* pd, void* address, std::size_t length,
                       int access);
void advise_memory(ibv_pd* pd, ibv_advise_mr_advice advice, std::uint32_t flags, ibv_sge* list,
                   std::uint32_t count);
ibv_mw* allocate_window(ibv_pd* pd, ibv_mw_type type);

ibv_ah* create_address(ibv_pd* pd, ibv_ah_attr* attributes);

}  // namespace nicasim::verbs
