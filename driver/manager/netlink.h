// Requests to the kernel over netlink, with libmnl.
#pragma once

#include <libmnl/libmnl.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>

namespace nicasim::manager {

// A request under construction.
class NetlinkRequest {
 public:
  explicit NetlinkRequest(std::uint16_t type, std::uint16_t flags = 0);

  template <typename Header>
  NetlinkRequest& header(const Header& fixed) {
    std::memcpy(mnl_nlmsg_put_extra_header(message(), sizeof fixed), &fixed, sizeof fixed);
    return *this;
  }

  template <typename Value>
  NetlinkRequest& attribute(std::uint16_t type, const Value& value) {
    mnl_attr_put(message(), type, sizeof value, &value);
    return *this;
  }

  // Passes each reply to `on_reply`. Gives 0, or an errno.
  int send(int protocol, std::function<void(const nlmsghdr&)> on_reply = {});

 private:
  nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(bytes_.data()); }

  alignas(nlmsghdr) std::array<char, 256> bytes_{};
};

// A 32-bit attribute of a reply whose fixed header has `header_size` bytes.
std::optional<std::uint32_t> word_attribute(const nlmsghdr& reply, std::uint16_t type,
                                            unsigned header_size = 0);

}  // namespace nicasim::manager
