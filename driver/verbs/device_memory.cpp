#include "driver/verbs/device_memory.h"

#include <cinttypes>
#include <cstring>

#include "driver/verbs/boundary.h"
#include "driver/verbs/context.h"

namespace nicasim::verbs {
namespace {

constexpr std::size_t kWordBytes = 4;  // a ConnectX copies nothing smaller

std::byte* range_in(ibv_dm* dm, const char* verb, std::uint64_t offset, std::size_t length) {
  const auto& memory = static_cast<DeviceMemory&>(*dm);
  const Checks checks = checks_of(dm->context, verb);
  checks.require(offset <= memory.length && length <= memory.length - offset, EFAULT,
                 "%zu bytes at offset %" PRIu64 " are not within the %zu allocated", length, offset,
                 memory.length);
  checks.require((offset | length) % kWordBytes == 0, EINVAL,
                 "the offset %" PRIu64 " and the length %zu must be multiples of %zu", offset,
                 length, kWordBytes);
  return memory.bytes + offset;
}

int copy_to_device(ibv_dm* dm, std::uint64_t offset, const void* from, std::size_t length) {
  return error_of(
      [&] { std::memcpy(range_in(dm, "ibv_memcpy_to_dm", offset, length), from, length); });
}

int copy_from_device(void* to, ibv_dm* dm, std::uint64_t offset, std::size_t length) {
  return error_of(
      [&] { std::memcpy(to, range_in(dm, "ibv_memcpy_from_dm", offset, length), length); });
}

}  // namespace

ibv_dm* allocate_device_memory(ibv_context* context, ibv_alloc_dm_attr* attributes) {
  constexpr std::uint32_t kLargestLogAlignment = 12;
  const Checks checks = checks_of(context, "ibv_alloc_dm");
  checks.require(attributes->comp_mask == 0, EINVAL, "comp_mask is not 0");
  checks.require(attributes->log_align_req <= kLargestLogAlignment, EINVAL,
                 "log_align_req is over %u", kLargestLogAlignment);
  Context& device = Context::of(context);
  const auto [place, handle] =
      device.connection().call(abi::AllocateDeviceMemory{attributes->length});
  std::byte* bytes = device.map_new(handle, place);
  return new DeviceMemory{{context, copy_to_device, copy_from_device, IBV_DM_MASK_HANDLE, handle},
                          bytes,
                          attributes->length};
}

}  // namespace nicasim::verbs
