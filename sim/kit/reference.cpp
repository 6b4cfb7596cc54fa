#include "sim/kit/reference.h"

#include <string_view>
#include <utility>
#include <variant>

#include "sim/core/frame.h"
#include "sim/rtl/plugin/plugin.h"

namespace nicasim::kit {
namespace {

using Reason = std::string_view;

constexpr std::array kContextRegisters{hw::ring::kDestinationMacLow, hw::ring::kDestinationMacHigh,
                                       hw::ring::kDestinationIp, hw::ring::kQpNumber,
                                       hw::ring::kPsn};

bool is_tagged(ByteView frame) {
  return number_at(frame, kEthernetBytes - 2, 2) == kEtherTypeVlan;
}

// All that follows the Ethernet header, if that announces IPv4.
std::optional<ByteView> ip_packet(ByteView frame) {
  const std::size_t start = kEthernetBytes + (is_tagged(frame) ? kTagBytes : 0);
  if (frame.size() < start || number_at(frame, start - 2, 2) != kEtherTypeIpv4) return {};
  return frame.subspan(start);
}

bool is_udp(ByteView ip) {
  return number_at(ip, 9, 1) == kProtocolUdp;
}

Reason classify(ByteView frame) {
  const auto ip = ip_packet(frame);
  return !ip ? "received.not_ipv4" : is_udp(*ip) ? "received.udp" : "received.not_udp";
}

// The datagram, or the first reason in the manual's list that keeps it from an ikernel.
std::variant<Datagram, Reason> decode(ByteView frame) {
  const auto packet = ip_packet(frame);
  if (!packet) return "bypass.not_ipv4";
  const ByteView ip = *packet;
  if (ip.size() < kIpBytes || ip[0] >> 4 != 4 || (ip[0] & 0xf) < 5) return "bypass.bad_ip_header";
  if ((ip[0] & 0xf) > 5) return "bypass.ip_options";
  if (internet_checksum(ip.first(kIpBytes)) != 0) return "bypass.bad_ip_checksum";
  if ((number_at(ip, 6, 2) & 0x3fff) != 0) return "bypass.fragment";
  if (!is_udp(ip)) return "bypass.not_udp";

  const std::size_t length = number_at(ip, 2, 2);
  if (length < kIpBytes + kUdpBytes || length > ip.size()) return "bypass.bad_length";
  const ByteView udp = ip.first(length).subspan(kIpBytes);
  if (number_at(udp, 4, 2) != udp.size()) return "bypass.bad_length";

  const auto endpoint = [&](std::size_t mac_at, std::size_t ip_at, std::size_t port_at) {
    return Endpoint{number_at(frame, mac_at, 6),
                    static_cast<std::uint32_t>(number_at(ip, ip_at, 4)),
                    static_cast<std::uint16_t>(number_at(udp, port_at, 2))};
  };
  Datagram datagram{.source = endpoint(6, 12, 0),
                    .destination = endpoint(0, 16, 2),
                    .ip_id = static_cast<std::uint16_t>(number_at(ip, 4, 2)),
                    .payload = {udp.begin() + kUdpBytes, udp.end()}};
  if (is_tagged(frame)) datagram.tag = number_at(frame, kEthernetBytes, 2);

  if (datagram.destination.port == kRocePort) return "bypass.roce";
  if (number_at(udp, 6, 2) != 0 &&
      udp_checksum(datagram.source.ip, datagram.destination.ip, udp) != 0) {
    return "bypass.bad_udp_checksum";
  }
  return datagram;
}

}  // namespace

Reference::Reference(const std::vector<std::string>& ikernels)
    : ring_registers_{{hw::ring::kSourceMacLow, 1},
                      {hw::ring::kSourceIp, 0x0a000001},
                      {hw::ring::kSourcePort, kRocePort},
                      {hw::ring::kDestinationPort, kRocePort}} {
  for (const fpga::PluginEntry* plugin : fpga::load_models(ikernels)) {
    slots_.push_back(std::make_unique<ReferenceSlot>(
        *plugin->description, plugin->make_model, counters_,
        [this, slot = slots_.size()](const auto& emission) { emit(slot, emission); }));
  }
}

void Reference::write(std::uint32_t address, std::uint32_t value) {
  for (const Direction direction : kDirections) {
    if (address == path_base(direction) + hw::path::kEnable) paths_[direction].enabled = value & 1;
  }
  for (unsigned slot = 0; slot < slots_.size(); ++slot) {
    if (address == slot_base(slot) + hw::slot::kCredit) slots_[slot]->write_credit(value);
  }
}

void Reference::write(Gateway gateway, std::uint32_t address, std::uint32_t value) {
  if (gateway.block == Gateway::kFlows) paths_[gateway.direction].flow_registers[address] = value;
  if (gateway.block == Gateway::kRings) write_ring(address, value);
  if (gateway.block == Gateway::kIkernel) {
    slots_.at(gateway.instance.slot)->write(gateway.instance.id, address, value);
  }
}

void Reference::write_ring(std::uint32_t address, std::uint32_t value) {
  ring_registers_[address] = value;
  for (const std::uint32_t field : kContextRegisters) {
    if (address == hw::ring::kStore) ring_contexts_.at(value)[field] = ring_registers_[field];
    if (address == hw::ring::kLoad) ring_registers_[field] = ring_contexts_.at(value)[field];
  }
}

void Reference::read(Gateway gateway, std::uint32_t address, std::uint32_t result) {
  using namespace hw::flow;
  if (gateway.block == Gateway::kIkernel) ikernel_register(gateway.instance, address);
  if (gateway.block != Gateway::kFlows) return;
  Path& path = paths_[gateway.direction];
  Registers& staged = path.flow_registers;
  const FlowKey key{staged[kSourceIp], staged[kDestinationIp], staged[kSourcePort],
                    staged[kDestinationPort]};
  if (address == kRemove) path.flows.erase(key);
  if (address == kInsert) {
    path.flows.try_emplace(key,
                           Entry{{staged[kAction], {staged[kSlot], staged[kInstance]}}, result});
  }
}

std::optional<Reference::Entry> Reference::look_up(Direction direction, const Datagram& datagram) {
  using namespace hw::flow;
  Path& path = paths_[direction];
  const auto masked = [&](hw::Field field, std::uint32_t value) {
    return field.decode(path.flow_registers[kMask]) != 0 ? value : 0;
  };
  const auto found = path.flows.find({masked(kMaskSourceIp, datagram.source.ip),
                                      masked(kMaskDestinationIp, datagram.destination.ip),
                                      masked(kMaskSourcePort, datagram.source.port),
                                      masked(kMaskDestinationPort, datagram.destination.port)});
  if (found == path.flows.end()) return {};
  return found->second;
}

Forecast Reference::process(Direction direction, const Bytes& frame, std::uint32_t id) {
  const auto count = [&](Reason reason) {
    ++counters_[name_of(direction) + ("." + std::string(reason))];
  };
  const auto drop = [&](Reason reason) {
    count(reason);
    return Forecast{};
  };
  const auto bypass = [&](Reason reason) {
    count(reason);
    send({{direction, direction, std::nullopt, kBypassClass}, id, frame});
    return Forecast{.frames = std::exchange(prompted_, {})};
  };

  count(classify(frame));
  if (frame.size() > kMaxFrameBytes) return drop("drops.oversize");
  if (!paths_[direction].enabled) return bypass("bypass.disabled");
  auto decoded = decode(frame);
  if (const Reason* reason = std::get_if<Reason>(&decoded)) return bypass(*reason);

  auto& datagram = std::get<Datagram>(decoded);
  const auto entry = look_up(direction, datagram);
  if (!entry) return bypass("bypass.no_flow");
  const auto [action, instance] = entry->rule;
  if (action == hw::flow::kActionDrop) return drop("drops.flow_rule");
  if (action != hw::flow::kActionIkernel) return bypass("bypass.flow_rule");
  if (instance.slot >= slots_.size()) return drop("drops.empty_slot");
  count("steered");
  slots_[instance.slot]->deliver(direction, {std::move(datagram), instance.id, 0, entry->flow, id});
  return {instance.slot, std::exchange(prompted_, {})};
}

std::vector<Prediction> Reference::advance(model::Cycle cycle) {
  for (const auto& slot : slots_) slot->advance(cycle);
  return std::exchange(unprompted_, {});
}

std::vector<std::string> Reference::unpredicted_counters() const {
  std::vector<std::string> names;
  for (const auto& slot : slots_) slot->add_unpredicted_counters(names);
  return names;
}

void Reference::emit(unsigned slot, const ReferenceSlot::Emission& emission) {
  const auto& [cause, direction, packet] = emission;
  Prediction prediction{.route = {cause, direction, slot, model::class_of(packet.owner)},
                        .id = packet.id,
                        .ring = packet.ring};
  if (packet.ring != 0) prediction.message = address_message(packet);
  prediction.frame = packet.ring != 0 ? encode(prediction.message) : encode(packet);
  send(std::move(prediction));
}

RingMessage Reference::address_message(const model::Packet& packet) {
  using namespace hw::ring;
  Registers& all = ring_registers_;
  Registers& own = ring_contexts_[packet.ring];
  const auto endpoint = [](std::uint64_t mac_high, std::uint32_t mac_low, std::uint32_t ip,
                           std::uint16_t port) {
    return Endpoint{mac_high << 32 | mac_low, ip, port};
  };
  return {{.source =
               endpoint(all[kSourceMacHigh], all[kSourceMacLow], all[kSourceIp], all[kSourcePort]),
           .destination = endpoint(own[kDestinationMacHigh], own[kDestinationMacLow],
                                   own[kDestinationIp], all[kDestinationPort]),
           .ip_id = packet.ip_id,
           .payload = packet.payload},
          own[kQpNumber],
          own[kPsn]++};
}

void Reference::send(Prediction prediction) {
  prediction.frame = padded(std::move(prediction.frame));
  const std::string sent = name_of(prediction.route.out) +
                           (".sent.class" + std::to_string(prediction.route.traffic_class));
  ++counters_[sent + ".frames"];
  counters_[sent + ".bytes"] += prediction.frame.size();
  (prediction.route.in ? prompted_ : unprompted_).push_back(std::move(prediction));
}

}  // namespace nicasim::kit
