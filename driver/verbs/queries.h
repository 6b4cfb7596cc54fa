// What the device says about itself.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace nicasim::verbs {

// These two fill `size` bytes, which is how long the structure was when the caller was built.
void query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                  ibv_device_attr_ex* attributes, std::size_t size);
void query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes,
                std::size_t size);

void query_clock(ibv_context* context, ibv_values_ex* values);
// In units of 100 Mb/s.
std::uint64_t port_speed(ibv_context* context, std::uint32_t port);
// Nothing for an empty place in the table.
std::optional<ibv_gid_entry> find_gid(ibv_context* context, std::uint32_t port,
                                      std::uint32_t index);
void copy_gid_entry(const ibv_gid_entry& entry, void* to, std::size_t size);

}  // namespace nicasim::verbs
