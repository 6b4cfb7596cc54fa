#include "driver/manager/fpga_route.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include "driver/abi/manager_protocol.h"
#include "driver/base/netlink.h"
#include "driver/card/errors.h"

namespace nicasim::manager {
namespace {

netlink::Request route(std::uint16_t type, unsigned interface, std::uint16_t flags = 0) {
  return netlink::Request(type, flags)
      .header(rtmsg{.rtm_family = AF_INET,
                    .rtm_dst_len = 32,
                    .rtm_table = RT_TABLE_MAIN,
                    .rtm_protocol = RTPROT_STATIC,
                    .rtm_scope = RT_SCOPE_LINK,
                    .rtm_type = RTN_UNICAST})
      .attribute(RTA_DST, abi::kFpgaAddress)
      .attribute(RTA_OIF, interface);
}

netlink::Request neighbour(std::uint16_t type, unsigned interface, std::uint16_t flags = 0) {
  const std::uint16_t state = type == RTM_NEWNEIGH ? NUD_PERMANENT : NUD_NONE;
  return netlink::Request(type, flags)
      .header(ndmsg{
          .ndm_family = AF_INET, .ndm_ifindex = static_cast<int>(interface), .ndm_state = state})
      .attribute(NDA_DST, abi::kFpgaAddress);
}

int ask_kernel(const netlink::Request& request, const netlink::ReplyHandler& on_reply = {}) {
  return netlink::send(NETLINK_ROUTE, request, on_reply);
}

}  // namespace

FpgaRoute::~FpgaRoute() {
  if (added_neighbour_) ask_kernel(neighbour(RTM_DELNEIGH, netdev_.index()));
  if (added_route_) ask_kernel(route(RTM_DELROUTE, netdev_.index()));
}

void FpgaRoute::add() {
  if (!has_route()) {
    check(ask_kernel(route(RTM_NEWROUTE, netdev_.index(), NLM_F_CREATE | NLM_F_EXCL)));
    added_route_ = true;
  }
  if (!has_neighbour()) {
    check(ask_kernel(neighbour(RTM_NEWNEIGH, netdev_.index(), NLM_F_CREATE | NLM_F_REPLACE)
                         .attribute(NDA_LLADDR, abi::kFpgaMac)));
    added_neighbour_ = true;
  }
}

std::string FpgaRoute::commands() const {
  std::array<char, INET_ADDRSTRLEN> address{};
  ::inet_ntop(AF_INET, abi::kFpgaAddress.data(), address.data(), address.size());
  std::string mac;
  for (const std::uint8_t octet : abi::kFpgaMac) mac += fmt::format(":{:02x}", octet);
  return fmt::format(
      "  ip route replace {0}/32 dev {1}\n"
      "  ip neighbour replace {0} lladdr {2} nud permanent dev {1}",
      address.data(), netdev_.name(), mac.substr(1));
}

// A route through a gateway does not count: it would lead to that gateway's neighbour entry.
bool FpgaRoute::has_route() const {
  bool direct = false;
  ask_kernel(netlink::Request(RTM_GETROUTE)
                 .header(rtmsg{.rtm_family = AF_INET, .rtm_dst_len = 32})
                 .attribute(RTA_DST, abi::kFpgaAddress),
             [&](const netlink::Reply& reply) {
               const netlink::Attributes found = reply.attributes_after<rtmsg>();
               direct = found.number(RTA_OIF) == netdev_.index() && !found.number(RTA_GATEWAY);
             });
  return direct;
}

bool FpgaRoute::has_neighbour() const {
  bool permanent = false;
  ask_kernel(neighbour(RTM_GETNEIGH, netdev_.index()), [&](const netlink::Reply& found) {
    permanent = found.header<ndmsg>().ndm_state == NUD_PERMANENT;
  });
  return permanent;
}

void FpgaRoute::check(int error) const {
  if (error == 0) return;
  throw card::Refusal(error, fmt::format("cannot add the route to the FPGA: {}. As root, run:\n{}",
                                         std::strerror(error), commands()));
}

}  // namespace nicasim::manager
