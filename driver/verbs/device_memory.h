// Memory on the adapter, which a program reaches by copying and through regions.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>

namespace nicasim::verbs {

struct DeviceMemory : ibv_dm {
  std::byte* bytes;
  std::size_t length;
};

ibv_dm* allocate_device_memory(ibv_context* context, ibv_alloc_dm_attr* attributes);

}  // namespace nicasim::verbs
