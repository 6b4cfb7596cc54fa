#include "sim/launch/hosts/netlink.h"

#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/core/system_error.h"

namespace nicasim::testbed {
namespace {

struct alignas(nlmsghdr) Buffer {
  std::array<char, 8192> bytes{};

  template <typename Body>
  nlmsghdr* start(std::uint16_t type, const Body& body, std::uint16_t flags = 0) {
    nlmsghdr* const message = mnl_nlmsg_put_header(bytes.data());
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    std::memcpy(mnl_nlmsg_put_extra_header(message, sizeof body), &body, sizeof body);
    return message;
  }
};

constexpr std::uint16_t kCreateOrReplace = NLM_F_CREATE | NLM_F_REPLACE;

ifinfomsg link_header(unsigned interface) {
  return {.ifi_index = static_cast<int>(interface)};
}

std::uint8_t family_of(const wire::IpAddress& address) {
  return address.is_v4() ? AF_INET : AF_INET6;
}

void put_bytes(nlmsghdr* message, std::uint16_t type, std::span<const std::uint8_t> bytes) {
  mnl_attr_put(message, type, bytes.size(), bytes.data());
}

using Attributes = std::span<const std::uint8_t>;

// Empty if there is no such attribute.
Attributes get_bytes(Attributes list, std::uint16_t type) {
  const auto* const end = reinterpret_cast<const char*>(list.data() + list.size());
  for (const auto* item = reinterpret_cast<const nlattr*>(list.data());
       mnl_attr_ok(item, end - reinterpret_cast<const char*>(item)); item = mnl_attr_next(item)) {
    if (mnl_attr_get_type(item) != type) continue;
    return {static_cast<std::uint8_t*>(mnl_attr_get_payload(item)), mnl_attr_get_payload_len(item)};
  }
  return {};
}

// The same in a message whose body is a `Body`.
template <typename Body>
Attributes get_bytes(const nlmsghdr* message, std::uint16_t type) {
  return get_bytes({static_cast<std::uint8_t*>(mnl_nlmsg_get_payload_offset(message, sizeof(Body))),
                    static_cast<std::uint8_t*>(mnl_nlmsg_get_payload_tail(message))},
                   type);
}

template <typename Number>
Number number_in(Attributes bytes) {
  Number number = 0;
  if (bytes.size() == sizeof number) std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

std::string text_in(Attributes bytes) {
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

LinkState link_in(const nlmsghdr* message) {
  constexpr unsigned kLowerUp = 1 << 16;  // IFF_LOWER_UP, whose header clashes with <net/if.h>
  const auto& header = *static_cast<const ifinfomsg*>(mnl_nlmsg_get_payload(message));
  LinkState link{.index = static_cast<unsigned>(header.ifi_index),
                 .name = text_in(get_bytes<ifinfomsg>(message, IFLA_IFNAME)),
                 .running = (header.ifi_flags & IFF_UP) != 0 && (header.ifi_flags & kLowerUp) != 0,
                 .mtu = number_in<std::uint32_t>(get_bytes<ifinfomsg>(message, IFLA_MTU))};
  const Attributes info = get_bytes<ifinfomsg>(message, IFLA_LINKINFO);
  if (text_in(get_bytes(info, IFLA_INFO_KIND)) == "vlan") {
    link.vlan = number_in<std::uint16_t>(get_bytes(get_bytes(info, IFLA_INFO_DATA), IFLA_VLAN_ID));
    link.parent = number_in<std::uint32_t>(get_bytes<ifinfomsg>(message, IFLA_LINK));
  }
  return link;
}

}  // namespace

LinkMonitor::LinkMonitor()
    : socket_(mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK), mnl_socket_close) {
  if (!socket_) throw_errno("cannot open a netlink socket");
  checked(mnl_socket_bind(socket_.get(), RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR,
                          MNL_SOCKET_AUTOPID),
          "cannot follow the interfaces");
}

int LinkMonitor::fd() const {
  return mnl_socket_get_fd(socket_.get());
}

void LinkMonitor::clear() {
  while (::recv(fd(), nullptr, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS) {
  }
}

Netlink::Netlink() : socket_(mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close) {
  if (!socket_) throw_errno("cannot open a netlink socket");
}

void Netlink::set_link(unsigned interface, const wire::MacAddress& mac, std::uint32_t mtu,
                       std::uint32_t queue_length) {
  Buffer buffer;
  nlmsghdr* const request = buffer.start(RTM_SETLINK, link_header(interface));
  put_bytes(request, IFLA_ADDRESS, mac.bytes);
  mnl_attr_put_u32(request, IFLA_MTU, mtu);
  mnl_attr_put_u32(request, IFLA_TXQLEN, queue_length);
  exchange(request, "cannot configure an interface");
}

void Netlink::remove_queueing_discipline(unsigned interface) {
  Buffer buffer;
  const tcmsg root{.tcm_ifindex = static_cast<int>(interface), .tcm_parent = TC_H_ROOT};
  nlmsghdr* const request = buffer.start(RTM_NEWQDISC, root, kCreateOrReplace);
  mnl_attr_put_strz(request, TCA_KIND, "noqueue");
  exchange(request, "cannot remove an interface's queueing discipline");
}

void Netlink::disable_automatic_link_local_address(unsigned interface) {
  Buffer buffer;
  nlmsghdr* const request = buffer.start(RTM_SETLINK, link_header(interface));
  nlattr* const families = mnl_attr_nest_start(request, IFLA_AF_SPEC);
  nlattr* const ipv6 = mnl_attr_nest_start(request, AF_INET6);
  mnl_attr_put_u8(request, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
  mnl_attr_nest_end(request, ipv6);
  mnl_attr_nest_end(request, families);
  exchange(request, "cannot configure IPv6 on an interface");
}

void Netlink::bring_up(unsigned interface) {
  Buffer buffer;
  ifinfomsg link = link_header(interface);
  link.ifi_flags = link.ifi_change = IFF_UP;
  exchange(buffer.start(RTM_SETLINK, link), "cannot bring an interface up");
}

void Netlink::add_address(unsigned interface, const InterfaceAddress& address) {
  Buffer buffer;
  const ifaddrmsg header{.ifa_family = family_of(address.address),
                         .ifa_prefixlen = address.prefix_length,
                         .ifa_flags = IFA_F_NODAD,
                         .ifa_index = interface};
  nlmsghdr* const request = buffer.start(RTM_NEWADDR, header, kCreateOrReplace);
  put_bytes(request, IFA_LOCAL, address.address.raw());
  exchange(request, ("cannot add the address " + address.address.to_string()).c_str());
}

void Netlink::add_neighbour(unsigned interface, const Neighbour& neighbour) {
  Buffer buffer;
  const ndmsg header{.ndm_family = family_of(neighbour.address),
                     .ndm_ifindex = static_cast<int>(interface),
                     .ndm_state = NUD_PERMANENT};
  nlmsghdr* const request = buffer.start(RTM_NEWNEIGH, header, kCreateOrReplace);
  put_bytes(request, NDA_DST, neighbour.address.raw());
  put_bytes(request, NDA_LLADDR, neighbour.mac.bytes);
  exchange(request, "cannot add a neighbour");
}

std::optional<wire::IpAddress> Netlink::gateway(unsigned interface,
                                                const wire::IpAddress& destination) {
  Buffer buffer;
  nlmsghdr* const request = buffer.start(RTM_GETROUTE, rtmsg{.rtm_family = family_of(destination)});
  put_bytes(request, RTA_DST, destination.raw());
  mnl_attr_put_u32(request, RTA_OIF, interface);
  std::optional<wire::IpAddress> gateway;
  exchange(request, "cannot find a route", [&](const nlmsghdr* reply) {
    const auto raw = get_bytes<rtmsg>(reply, RTA_GATEWAY);
    if (!raw.empty()) gateway = wire::IpAddress::from_bytes(raw);
  });
  return gateway;
}

std::optional<wire::MacAddress> Netlink::use_neighbour(unsigned interface,
                                                       const wire::IpAddress& address) {
  ndmsg header{.ndm_family = family_of(address), .ndm_ifindex = static_cast<int>(interface)};
  Buffer buffer;
  nlmsghdr* request = buffer.start(RTM_GETNEIGH, header);
  put_bytes(request, NDA_DST, address.raw());
  std::optional<wire::MacAddress> mac;
  std::uint16_t state = NUD_NONE;
  try {
    exchange(request, "cannot read a neighbour", [&](const nlmsghdr* reply) {
      state = static_cast<const ndmsg*>(mnl_nlmsg_get_payload(reply))->ndm_state;
      const auto raw = get_bytes<ndmsg>(reply, NDA_LLADDR);
      if (raw.size() == sizeof mac->bytes) std::ranges::copy(raw, mac.emplace().bytes.begin());
    });
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
  }
  // NTF_USE would make a permanent entry an ordinary one.
  if (state == NUD_PERMANENT) return mac;

  header.ndm_flags = NTF_USE;
  request = buffer.start(RTM_NEWNEIGH, header, NLM_F_CREATE);
  put_bytes(request, NDA_DST, address.raw());
  exchange(request, "cannot resolve a neighbour");
  return mac;
}

std::vector<LinkState> Netlink::links() {
  std::vector<LinkState> links;
  Buffer buffer;
  exchange(buffer.start(RTM_GETLINK, ifinfomsg{}, NLM_F_DUMP), "cannot list the interfaces",
           [&](const nlmsghdr* reply) { links.push_back(link_in(reply)); });
  return links;
}

std::vector<AddressState> Netlink::addresses() {
  std::vector<AddressState> addresses;
  Buffer buffer;
  exchange(buffer.start(RTM_GETADDR, ifaddrmsg{}, NLM_F_DUMP), "cannot list the addresses",
           [&](const nlmsghdr* reply) {
             const auto& header = *static_cast<const ifaddrmsg*>(mnl_nlmsg_get_payload(reply));
             const bool is_ip = header.ifa_family == AF_INET || header.ifa_family == AF_INET6;
             const bool unconfirmed =
                 (header.ifa_flags & (IFA_F_TENTATIVE | IFA_F_NODAD)) == IFA_F_TENTATIVE;
             Attributes raw = get_bytes<ifaddrmsg>(reply, IFA_LOCAL);
             if (raw.empty()) raw = get_bytes<ifaddrmsg>(reply, IFA_ADDRESS);
             if (!is_ip || unconfirmed) return;
             addresses.push_back({header.ifa_index, wire::IpAddress::from_bytes(raw)});
           });
  return addresses;
}

std::uint64_t Netlink::transmit_drops(unsigned interface) {
  Buffer buffer;
  const if_stats_msg header{.ifindex = interface,
                            .filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64)};
  rtnl_link_stats64 statistics{};
  exchange(buffer.start(RTM_GETSTATS, header), "cannot read an interface's counters",
           [&](const nlmsghdr* reply) {
             const auto* only =
                 static_cast<nlattr*>(mnl_nlmsg_get_payload_offset(reply, sizeof header));
             std::memcpy(&statistics, mnl_attr_get_payload(only),
                         std::min<std::size_t>(sizeof statistics, mnl_attr_get_payload_len(only)));
           });
  return statistics.tx_dropped;
}

void Netlink::exchange(nlmsghdr* request, const char* failure,
                       std::function<void(const nlmsghdr*)> on_reply) {
  const mnl_cb_t pass_on = [](const nlmsghdr* reply, void* handler) {
    if (const auto& call = *static_cast<decltype(on_reply)*>(handler)) call(reply);
    return MNL_CB_OK;
  };
  checked(mnl_socket_sendto(socket_.get(), request, request->nlmsg_len), failure);
  Buffer reply;
  for (int state = MNL_CB_OK; state != MNL_CB_STOP;) {
    const ssize_t size = checked(
        mnl_socket_recvfrom(socket_.get(), reply.bytes.data(), reply.bytes.size()), failure);
    // A change in the middle of a dump is no error: the LinkMonitor has the dump made again.
    int left = static_cast<int>(size);
    for (auto* part = reinterpret_cast<nlmsghdr*>(reply.bytes.data()); mnl_nlmsg_ok(part, left);
         part = mnl_nlmsg_next(part, &left)) {
      part->nlmsg_flags &= ~NLM_F_DUMP_INTR;
    }
    state = checked(mnl_cb_run(reply.bytes.data(), size, 0, 0, pass_on, &on_reply), failure);
  }
}

}  // namespace nicasim::testbed
