#include "driver/card/path.h"

#include <fmt/core.h>

#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {

namespace flow = hw::flow;

Path::Path(RegisterBus& bus, RegisterMap map, Direction direction)
    : bus_(bus),
      map_(map),
      inbound_(direction == Direction::kNetToHost),
      base_(inbound_ ? hw::card::kN2hBase : hw::card::kH2nBase),
      table_(bus, map, base_ + hw::path::kFlowGateway),
      arbiter_(bus, map, base_ + hw::path::kArbiterGateway) {}

bool Path::enabled() {
  return (bus_.read(base_ + hw::path::kEnable) & 1) != 0;
}

void Path::enable(Steering steering) {
  const hw::Field address = inbound_ ? flow::kMaskDestinationIp : flow::kMaskSourceIp;
  const hw::Field port = inbound_ ? flow::kMaskDestinationPort : flow::kMaskSourcePort;
  table_.write(flow::kMask, address.encode(steering == Steering::kAddressAndPort) |
                                port.encode(steering != Steering::kAllUdp));

  // The hardware does not mask a staged key, so the peer's half is zeroed here, once.
  table_.write(inbound_ ? flow::kSourceIp : flow::kDestinationIp, 0);
  table_.write(inbound_ ? flow::kSourcePort : flow::kDestinationPort, 0);
  table_.write(flow::kAction, flow::kActionIkernel);
  bus_.write(base_ + hw::path::kEnable, 1);
}

void Path::disable() {
  bus_.write(base_ + hw::path::kEnable, 0);
}

std::optional<std::uint32_t> Path::insert(Endpoint endpoint, std::uint32_t slot,
                                          std::uint32_t number) {
  stage_key(endpoint);
  table_.write(flow::kSlot, slot);
  table_.write(flow::kInstance, number);
  const std::uint32_t id = table_.read(flow::kInsert);
  if (id != 0) return id;
  // The original also gives 0 for an entry that went into its last place.
  if (map_ == RegisterMap::kOriginal) table_.read(flow::kRemove);
  return std::nullopt;
}

void Path::remove(Endpoint endpoint) {
  stage_key(endpoint);
  if (table_.read(flow::kRemove) != 1) {
    throw CardLost(fmt::format("a flow table has lost its entry for port {}", endpoint.port));
  }
}

std::uint32_t Path::quantum(std::uint32_t traffic_class) {
  return arbiter_.read(hw::arbiter::kQuantum + 2 * traffic_class);
}

void Path::set_quantum(std::uint32_t traffic_class, std::uint32_t quantum) {
  arbiter_.write(hw::arbiter::kQuantum + 2 * traffic_class, quantum);
}

void Path::stage_key(Endpoint endpoint) {
  table_.write(inbound_ ? flow::kDestinationIp : flow::kSourceIp, endpoint.address);
  table_.write(inbound_ ? flow::kDestinationPort : flow::kSourcePort, endpoint.port);
}

}  // namespace nicasim::card
