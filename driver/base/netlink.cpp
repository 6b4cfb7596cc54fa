#include "driver/base/netlink.h"

#include <libmnl/libmnl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace nicasim::netlink {
namespace {

UniqueFd open_socket(int protocol, int flags = 0) {
  UniqueFd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | flags, protocol));
  if (socket) return socket;
  throw std::system_error(errno, std::generic_category(), "cannot open a netlink socket");
}

// A change in the middle of a dump is no error: a Monitor tells of it, for the dump to be repeated.
void clear_interrupted_flags(nlmsghdr* part, int size) {
  for (; mnl_nlmsg_ok(part, size); part = mnl_nlmsg_next(part, &size)) {
    part->nlmsg_flags &= ~NLM_F_DUMP_INTR;
  }
}

int deliver(const nlmsghdr* message, void* handler) {
  if (const auto& on_reply = **static_cast<const ReplyHandler**>(handler)) {
    on_reply(Reply({static_cast<const std::uint8_t*>(mnl_nlmsg_get_payload(message)),
                    mnl_nlmsg_get_payload_len(message)}));
  }
  return MNL_CB_OK;
}

}  // namespace

Bytes Attributes::bytes(std::uint16_t type) const {
  const auto* const end = reinterpret_cast<const char*>(list_.data() + list_.size());
  for (const auto* each = reinterpret_cast<const nlattr*>(list_.data());
       mnl_attr_ok(each, static_cast<int>(end - reinterpret_cast<const char*>(each)));
       each = mnl_attr_next(each)) {
    if (mnl_attr_get_type(each) != type) continue;
    return {static_cast<std::uint8_t*>(mnl_attr_get_payload(each)), mnl_attr_get_payload_len(each)};
  }
  return {};
}

std::string Attributes::text(std::uint16_t type) const {
  const Bytes found = bytes(type);
  return {found.begin(), std::ranges::find(found, 0)};
}

Request::Request(std::uint16_t type, std::uint16_t flags) {
  nlmsghdr* const started = mnl_nlmsg_put_header(buffer_.data());
  started->nlmsg_type = type;
  started->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
}

void* Request::append_header(std::size_t size) {
  return mnl_nlmsg_put_extra_header(draft(), size);
}

Request& Request::bytes(std::uint16_t type, Bytes value) {
  if (!mnl_attr_put_check(draft(), buffer_.size(), type, value.size(), value.data())) {
    throw std::length_error("a netlink request is too long");
  }
  return *this;
}

Request& Request::nested(std::uint16_t type, const std::function<void(Request&)>& fill) {
  nlattr* const start = mnl_attr_nest_start_check(draft(), buffer_.size(), type);
  if (start == nullptr) throw std::length_error("a netlink request is too long");
  fill(*this);
  mnl_attr_nest_end(draft(), start);
  return *this;
}

Socket::Socket(int protocol) : socket_(open_socket(protocol)) {}

int Socket::send(const Request& request, const ReplyHandler& on_reply) {
  if (::send(socket_.get(), &request.message(), request.message().nlmsg_len, 0) < 0) return errno;
  alignas(nlmsghdr) std::array<char, 8192> replies{};
  const ReplyHandler* handler = &on_reply;
  for (;;) {
    const ssize_t size = ::recv(socket_.get(), replies.data(), replies.size(), MSG_TRUNC);
    if (size < 0) return errno;
    if (size > std::ssize(replies)) return ENOSPC;
    clear_interrupted_flags(reinterpret_cast<nlmsghdr*>(replies.data()), static_cast<int>(size));
    const int state = mnl_cb_run(replies.data(), size, 0, 0, deliver, &handler);
    if (state != MNL_CB_OK) return state == MNL_CB_STOP ? 0 : errno;
  }
}

int send(int protocol, const Request& request, const ReplyHandler& on_reply) try {
  return Socket(protocol).send(request, on_reply);
} catch (const std::system_error& error) {
  return error.code().value();
}

Monitor::Monitor(std::uint32_t groups) : socket_(open_socket(NETLINK_ROUTE, SOCK_NONBLOCK)) {
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = groups};
  if (::bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot watch the network interfaces");
}

void Monitor::clear() const {
  while (::recv(fd(), nullptr, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS) {
  }
}

}  // namespace nicasim::netlink
