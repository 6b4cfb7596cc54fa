#include "driver/manager/kernel_qps.h"

#include <fmt/core.h>
#include <rdma/rdma_netlink.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <vector>

#include "driver/base/netlink.h"
#include "driver/card/errors.h"

namespace nicasim::manager {
namespace {

netlink::Request request(rdma_nldev_command command, std::uint16_t flags = 0) {
  return netlink::Request(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
}

std::vector<std::uint32_t> list_devices() {
  std::vector<std::uint32_t> devices;
  netlink::send(NETLINK_RDMA, request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP),
                [&](const netlink::Reply& reply) {
                  if (const auto index = reply.attributes().number(RDMA_NLDEV_ATTR_DEV_INDEX)) {
                    devices.push_back(*index);
                  }
                });
  return devices;
}

std::optional<std::uint32_t> port_on(std::uint32_t device, unsigned interface) {
  std::optional<std::uint32_t> found;
  netlink::send(
      NETLINK_RDMA,
      request(RDMA_NLDEV_CMD_PORT_GET, NLM_F_DUMP).attribute(RDMA_NLDEV_ATTR_DEV_INDEX, device),
      [&](const netlink::Reply& port) {
        if (port.attributes().number(RDMA_NLDEV_ATTR_NDEV_INDEX) != interface) return;
        found = port.attributes().number(RDMA_NLDEV_ATTR_PORT_INDEX);
      });
  return found;
}

std::optional<pid_t> process_of(std::uint32_t thread) {
  std::ifstream status(fmt::format("/proc/{}/status", thread));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("Tgid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return std::nullopt;
}

}  // namespace

std::optional<pid_t> KernelQps::owner_of(std::uint32_t qp_number) {
  if (!port_) port_ = find_port();
  std::optional<std::uint32_t> thread;
  std::optional<std::uint32_t> domain;
  const netlink::Request query = request(RDMA_NLDEV_CMD_RES_QP_GET)
                                     .attribute(RDMA_NLDEV_ATTR_DEV_INDEX, port_->device)
                                     .attribute(RDMA_NLDEV_ATTR_PORT_INDEX, port_->number)
                                     .attribute(RDMA_NLDEV_ATTR_RES_LQPN, qp_number);
  const int error = netlink::send(NETLINK_RDMA, query, [&](const netlink::Reply& qp) {
    thread = qp.attributes().number(RDMA_NLDEV_ATTR_RES_PID);
    domain = qp.attributes().number(RDMA_NLDEV_ATTR_RES_PDN);
  });
  if (error != 0) {
    known_.erase(qp_number);
    // EAGAIN: it is on another port, or on none yet.
    if (error == ENOENT || error == EAGAIN) return std::nullopt;
    // A device that was removed and added again has another index.
    if (const Port port = find_port(); port != port_) {
      port_ = port;
      return owner_of(qp_number);
    }
    throw card::Refusal(error, fmt::format("RDMA netlink fails: {}", std::strerror(error)));
  }

  // The kernel names the thread that made the queue pair, and nobody once that thread has ended.
  if (const auto process = thread ? process_of(*thread) : std::nullopt) {
    known_[qp_number] = {domain, *process};
  }
  const auto owner = known_.find(qp_number);
  if (owner == known_.end() || owner->second.domain != domain) return std::nullopt;
  return owner->second.process;
}

KernelQps::Port KernelQps::find_port() const {
  for (const std::uint32_t device : list_devices()) {
    if (const auto number = port_on(device, netdev_.index())) return {device, *number};
  }
  throw card::Refusal(ENODEV, fmt::format("{} has no RDMA device", netdev_.name()));
}

}  // namespace nicasim::manager
