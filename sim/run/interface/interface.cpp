#include "sim/run/interface/interface.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "sim/core/system_error.h"

namespace nicasim::testbed {
namespace {

constexpr std::size_t kLongestMergedFrame = 512 << 10;
constexpr int kSocketBufferBytes = 16 << 20;

// struct virtio_net_hdr, whose own header is not valid C++.
struct OffloadHeader {
  static constexpr std::uint8_t kNeedsChecksum = 1;

  std::uint8_t flags;
  std::uint8_t merge_type;
  std::uint16_t header_bytes;
  std::uint16_t segment_bytes;
  std::uint16_t checksum_start;
  std::uint16_t checksum_offset;
};

struct EthernetLink {
  std::string name;
  int index;
  unsigned flags;
};

std::vector<EthernetLink> ethernet_links() {
  ifaddrs* first = nullptr;
  checked(::getifaddrs(&first), "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<EthernetLink> links;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto* address = reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr);
    if (address != nullptr && address->sll_family == AF_PACKET &&
        address->sll_hatype == ARPHRD_ETHER) {
      links.push_back({entry->ifa_name, address->sll_ifindex, entry->ifa_flags});
    }
  }
  return links;
}

EthernetLink link_named(const std::string& name) {
  std::string names;
  for (const EthernetLink& link : ethernet_links()) {
    if (link.name == name) return link;
    names += (names.empty() ? "" : ", ") + link.name;
  }
  throw std::invalid_argument(
      fmt::format("there is no Ethernet interface '{}'; this machine has {}", name,
                  names.empty() ? "none" : names));
}

template <typename Value>
int set_option(const UniqueFd& socket, int level, int option, const Value& value) {
  return ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

int bind_to(const UniqueFd& socket, const sockaddr_ll& address) {
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

UniqueFd open_packet_socket(const std::string& name, int index) {
  const std::string failure = "cannot open the interface " + name;
  // With protocol 0 it receives nothing until it is bound to the one interface.
  UniqueFd socket(::socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket && errno == EPERM) {
    throw std::runtime_error(failure + ": that takes CAP_NET_RAW, so run nicasim with sudo");
  }
  checked(socket.get(), failure);
  for (const int option : {PACKET_VNET_HDR, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING}) {
    checked(set_option(socket, SOL_PACKET, option, 1), failure);
  }
  // Only the machine's own root may exceed net.core.rmem_max.
  if (set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, kSocketBufferBytes) != 0) {
    checked(set_option(socket, SOL_SOCKET, SO_RCVBUF, kSocketBufferBytes), failure);
  }
  const packet_mreq every_address{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};
  checked(set_option(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, every_address), failure);
  checked(bind_to(socket, sockaddr_ll{.sll_family = AF_PACKET,
                                      .sll_protocol = htons(ETH_P_ALL),
                                      .sll_ifindex = index}),
          failure);
  return socket;
}

wire::Offloads offloads_of(const OffloadHeader& header, const msghdr& message) {
  wire::Offloads offloads{.segment_bytes = header.segment_bytes};
  if ((header.flags & OffloadHeader::kNeedsChecksum) != 0) {
    offloads.checksum = {header.checksum_start, header.checksum_offset};
  }
  const cmsghdr* const control = CMSG_FIRSTHDR(&message);
  if (control != nullptr && control->cmsg_type == PACKET_AUXDATA) {
    tpacket_auxdata aside{};
    std::memcpy(&aside, CMSG_DATA(control), sizeof aside);
    if ((aside.tp_status & TP_STATUS_VLAN_VALID) != 0) {
      offloads.tag = std::uint32_t{aside.tp_vlan_tpid} << 16 | aside.tp_vlan_tci;
    }
  }
  return offloads;
}

}  // namespace

std::size_t mtu_of_interface(const std::string& name) {
  ifreq request{};
  link_named(name).name.copy(request.ifr_name, IFNAMSIZ - 1);
  const UniqueFd any_socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  checked(::ioctl(any_socket.get(), SIOCGIFMTU, &request), "cannot read the MTU of " + name);
  return request.ifr_mtu;
}

Interface::Interface(std::string name)
    : name_(std::move(name)),
      index_(link_named(name_).index),
      socket_(open_packet_socket(name_, index_)),
      changes_(RTMGRP_LINK),
      buffer_(kLongestMergedFrame) {
  check_link();
}

std::optional<Interface::Arrival> Interface::read() {
  OffloadHeader header{};
  std::array parts{iovec{&header, sizeof header}, iovec{buffer_.data(), buffer_.size()}};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(tpacket_auxdata))> control{};
  msghdr message{.msg_iov = parts.data(),
                 .msg_iovlen = parts.size(),
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t size = ::recvmsg(socket_.get(), &message, 0);
  // check_link() has more to say about ENETDOWN.
  if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ENETDOWN)) return {};
  // EINVAL is a frame merged in a way that the header cannot describe.
  if (size < 0 && errno != EINVAL) throw_errno("cannot read from the interface " + name_);
  if (size < 0 || (message.msg_flags & MSG_TRUNC) != 0) return Arrival{};
  return Arrival{wire::Bytes(buffer_).first(size - sizeof header), offloads_of(header, message)};
}

int Interface::write(wire::Bytes frame) {
  OffloadHeader none{};
  std::array parts{iovec{&none, sizeof none},
                   iovec{const_cast<std::uint8_t*>(frame.data()), frame.size()}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  return ::sendmsg(socket_.get(), &message, 0) < 0 ? errno : 0;
}

std::uint64_t Interface::take_overruns() {
  tpacket_stats statistics{};
  socklen_t size = sizeof statistics;
  checked(::getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size),
          "cannot read the counters of " + name_);
  return statistics.tp_drops;
}

void Interface::check_link() {
  changes_.clear();
  const std::vector<EthernetLink> links = ethernet_links();
  const auto link = std::ranges::find(links, index_, &EthernetLink::index);
  const auto fail = [this](std::string_view state) {
    throw std::runtime_error(fmt::format("the interface {} {}", name_, state));
  };
  if (link == links.end()) fail("has been removed");
  if ((link->flags & IFF_UP) == 0) fail(fmt::format("is down; run 'ip link set {} up'", name_));
  if ((link->flags & IFF_LOWER_UP) == 0) fail("has no carrier; check its cable and the far end");
}

}  // namespace nicasim::testbed
