#include "host/connect/devices.h"

#include <net/if.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "host/connect/errors.h"
#include "host/connect/owned.h"

namespace nicasim::connect {
namespace {

std::vector<Port> active_entries(const std::shared_ptr<ibv_context>& context) {
  ibv_device_attr device{};
  check_status(ibv_query_device(context.get(), &device), "cannot query an RDMA device");
  std::vector<Port> found;
  for (unsigned number = 1; number <= device.phys_port_cnt; ++number) {
    Port port{context};
    check_status(ibv_query_port(context.get(), number, &port.attributes), "cannot query a port");
    if (port.attributes.state != IBV_PORT_ACTIVE) continue;
    for (int index = 0; index < port.attributes.gid_tbl_len; ++index) {
      const int status = ibv_query_gid_ex(context.get(), number, index, &port.entry, 0);
      if (status == ENODATA) continue;
      check_status(status, "cannot read a GID table");
      found.push_back(port);
    }
  }
  return found;
}

std::string describe_wish(const Options& options) {
  std::string wish =
      options.gid_index ? "GID " + std::to_string(*options.gid_index) : "a RoCE v2 or IB GID";
  if (!options.interface.empty()) wish += " of " + options.interface;
  if (!options.device.empty()) wish += " on " + options.device;
  if (options.port) wish += " at port " + std::to_string(*options.port);
  return wish;
}

}  // namespace

std::string Port::name() const {
  return ibv_get_device_name(context->device) + (" port " + std::to_string(number()));
}

const Port& best_for(std::span<const Port> candidates, const SocketAddress& local) {
  const ibv_gid wanted = local.gid();
  const auto preference = [&](const Port& port) {
    const ibv_gid& gid = port.entry.gid;
    const bool exact = std::memcmp(&gid, &wanted, sizeof gid) == 0 &&
                       (local.scope() == 0 || local.scope() == port.entry.ndev_ifindex);
    return std::tuple(exact, kind_of(gid) == kind_of(wanted), kind_of(gid) != GidKind::kLinkLocal);
  };
  return *std::max_element(candidates.begin(), candidates.end(), [&](const Port& a, const Port& b) {
    return preference(a) < preference(b);
  });
}

std::optional<Port> sibling_for(std::span<const Port> candidates, const Port& port,
                                const ibv_gid& peer) {
  if (kind_of(port.entry.gid) == kind_of(peer)) return port;
  for (const Port& other : candidates) {
    if (other.context == port.context && other.number() == port.number() &&
        other.entry.ndev_ifindex == port.entry.ndev_ifindex &&
        kind_of(other.entry.gid) == kind_of(peer)) {
      return other;
    }
  }
  return std::nullopt;
}

Devices::Devices(Options options) : options_(std::move(options)) {
  int count = 0;
  const Owned<ibv_device*, ibv_free_device_list> list(ibv_get_device_list(&count));
  std::string failure =
      "there is no RDMA device" + (options_.device.empty() ? "" : " " + options_.device);
  int error = ENODEV;
  for (ibv_device* device : std::span(list.get(), list ? count : 0)) {
    const std::string name = ibv_get_device_name(device);
    if (!options_.device.empty() && name != options_.device) continue;
    if (ibv_context* context = ibv_open_device(device)) {
      contexts_.emplace_back(context, ibv_close_device);
    } else {
      error = errno;
      failure = "cannot open " + name;
    }
  }
  if (contexts_.empty()) fail(error, failure);
}

std::vector<Port> Devices::candidates() const {
  std::optional<std::uint32_t> interface;
  if (!options_.interface.empty()) {
    interface = ::if_nametoindex(options_.interface.c_str());
    if (interface == 0U) fail(ENODEV, "there is no interface " + options_.interface);
  }
  std::vector<Port> allowed;
  for (const auto& context : contexts_) {
    for (const Port& port : active_entries(context)) {
      if (options_.port && port.number() != options_.port) continue;
      if (interface && port.entry.ndev_ifindex != interface) continue;
      if (options_.gid_index ? port.entry.gid_index == options_.gid_index
                             : port.entry.gid_type != IBV_GID_TYPE_ROCE_V1) {
        allowed.push_back(port);
      }
    }
  }
  if (allowed.empty()) fail(EADDRNOTAVAIL, "no active port has " + describe_wish(options_));
  return allowed;
}

}  // namespace nicasim::connect
