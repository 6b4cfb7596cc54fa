#include "driver/manager/netlink.h"

#include <cerrno>
#include <memory>

namespace nicasim::manager {

NetlinkRequest::NetlinkRequest(std::uint16_t type, std::uint16_t flags) {
  nlmsghdr* const started = mnl_nlmsg_put_header(bytes_.data());
  started->nlmsg_type = type;
  started->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
}

// A socket of its own, so that what one exchange leaves unread cannot confuse the next.
int NetlinkRequest::send(int protocol, std::function<void(const nlmsghdr&)> on_reply) {
  const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
      mnl_socket_open2(protocol, SOCK_CLOEXEC), mnl_socket_close);
  if (!socket || mnl_socket_sendto(socket.get(), message(), message()->nlmsg_len) < 0) return errno;

  const mnl_cb_t deliver = [](const nlmsghdr* reply, void* handler) {
    if (const auto& call = *static_cast<decltype(on_reply)*>(handler)) call(*reply);
    return MNL_CB_OK;
  };
  alignas(nlmsghdr) std::array<char, 8192> replies{};
  for (;;) {
    const ssize_t size = mnl_socket_recvfrom(socket.get(), replies.data(), replies.size());
    const int state =
        size < 0 ? MNL_CB_ERROR : mnl_cb_run(replies.data(), size, 0, 0, deliver, &on_reply);
    if (state != MNL_CB_OK) return state == MNL_CB_STOP ? 0 : errno;
  }
}

std::optional<std::uint32_t> word_attribute(const nlmsghdr& reply, std::uint16_t type,
                                            unsigned header_size) {
  const auto* const end = static_cast<const char*>(mnl_nlmsg_get_payload_tail(&reply));
  for (const auto* each = static_cast<nlattr*>(mnl_nlmsg_get_payload_offset(&reply, header_size));
       mnl_attr_ok(each, static_cast<int>(end - reinterpret_cast<const char*>(each)));
       each = mnl_attr_next(each)) {
    if (mnl_attr_get_type(each) == type) return mnl_attr_get_u32(each);
  }
  return std::nullopt;
}

}  // namespace nicasim::manager
