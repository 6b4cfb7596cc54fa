#include "sim/kit/card.h"

#include <fmt/core.h>

#include <stdexcept>

namespace nicasim::kit {
namespace {

std::uint32_t data_of(Reply reply, Gateway gateway, std::uint32_t address) {
  if (reply.status == hw::gateway::kOk) return reply.data;
  throw std::runtime_error(fmt::format("register {:#x} behind the gateway at {:#x} gave status {}",
                                       address, gateway.base(), reply.status));
}

}  // namespace

void Card::write(std::uint32_t address, std::uint32_t value) {
  bus_.write(address, value);
  reference_.write(address, value);
}

Reply Card::exchange(Gateway gateway, std::uint32_t address, std::optional<std::uint32_t> value) {
  using namespace hw::gateway;
  const std::uint32_t base = gateway.base();
  const auto await_done = [&](std::uint32_t level) {
    for (std::uint32_t polls = 0; read(base + kDone) != level; ++polls) {
      if (polls == kTimeoutCycles) {
        throw std::runtime_error(fmt::format("`done` at {:#x} never became {}", base, level));
      }
    }
  };

  if (gateway.block == Gateway::kIkernel) write(base + kInstance, gateway.instance.id);
  if (value) write(base + kDataIn, *value);
  write(base + kCommand, kCommandAddress.encode(address) | kCommandWrite.encode(value.has_value()) |
                             kCommandGo.encode(1));
  await_done(1);
  const Reply reply{read(base + kStatus), read(base + kDataOut)};
  write(base + kCommand, 0);
  await_done(0);
  return reply;
}

Reply Card::access(Gateway gateway, std::uint32_t address, std::optional<std::uint32_t> value) {
  const Reply reply = exchange(gateway, address, value);
  if (reply.status != hw::gateway::kOk) return reply;
  if (value) {
    written_[{gateway.base(), address}] = *value;
    reference_.write(gateway, address, *value);
  } else {
    reference_.read(gateway, address, reply.data);
  }
  return reply;
}

std::uint32_t Card::read(Gateway gateway, std::uint32_t address) {
  return data_of(access(gateway, address), gateway, address);
}

void Card::write(Gateway gateway, std::uint32_t address, std::uint32_t value) {
  data_of(access(gateway, address, value), gateway, address);
}

void Card::enable(std::uint32_t mask) {
  for (const Direction direction : kDirections) {
    write(Gateway::flows(direction), hw::flow::kMask, mask);
    write(path_base(direction) + hw::path::kEnable, 1);
  }
}

void Card::stage(Gateway gateway, std::uint32_t address, std::uint32_t value) {
  const auto found = written_.find({gateway.base(), address});
  if (found == written_.end() || found->second != value) write(gateway, address, value);
}

void Card::stage(Direction direction, FlowKey key) {
  const Gateway flows = Gateway::flows(direction);
  stage(flows, hw::flow::kSourceIp, key.source_ip);
  stage(flows, hw::flow::kDestinationIp, key.destination_ip);
  stage(flows, hw::flow::kSourcePort, key.source_port);
  stage(flows, hw::flow::kDestinationPort, key.destination_port);
}

std::uint32_t Card::insert(Direction direction, FlowKey key, FlowRule rule) {
  const Gateway flows = Gateway::flows(direction);
  stage(direction, key);
  stage(flows, hw::flow::kAction, rule.action);
  stage(flows, hw::flow::kSlot, rule.instance.slot);
  stage(flows, hw::flow::kInstance, rule.instance.id);
  return read(flows, hw::flow::kInsert);
}

bool Card::remove(Direction direction, FlowKey key) {
  stage(direction, key);
  return read(Gateway::flows(direction), hw::flow::kRemove) == 1;
}

void Card::attach(std::uint16_t port, FlowRule rule) {
  for (const Direction direction : kDirections) {
    if (insert(direction, {.destination_port = port}, rule) == 0) {
      throw std::runtime_error(fmt::format("the flow of port {} was refused", port));
    }
  }
}

void Card::store_ring(unsigned ring, const RingContext& context) {
  const Gateway rings = Gateway::rings();
  write(rings, hw::ring::kDestinationMacLow, static_cast<std::uint32_t>(context.mac));
  write(rings, hw::ring::kDestinationMacHigh, context.mac >> 32);
  write(rings, hw::ring::kDestinationIp, context.ip);
  write(rings, hw::ring::kQpNumber, context.qp_number);
  write(rings, hw::ring::kPsn, context.psn);
  write(rings, hw::ring::kStore, ring);
}

void Card::credit(Instance owner, unsigned ring, Credit credit) {
  using namespace hw::slot;
  write(slot_base(owner.slot) + kCredit,
        kCreditRing.encode(ring) | kCreditLimit.encode(credit.limit) |
            kCreditReset.encode(credit.reset) | kCreditOwner.encode(owner.id) |
            kCreditClose.encode(credit.close) | kCreditOwned.encode(credit.owned));
}

void Card::open_ring(Instance owner, unsigned ring, std::uint32_t limit,
                     const RingContext& context) {
  store_ring(ring, context);
  credit(owner, ring, {.limit = limit, .reset = true});
}

void Card::map_dram(Instance instance, std::uint32_t base, unsigned log_size) {
  using namespace hw::card;
  write(kMmuEntry + 4 * (instance.slot * kInstances + instance.id),
        kMmuEntryBase.encode(base >> kMinLogDramSize) | kMmuEntryLogSize.encode(log_size));
  while (read(kMmuBusy) != 0) {
  }
  const std::uint32_t bytes = log_size < kMinLogDramSize ? 0 : 1U << log_size;
  reference_.give_dram(instance, bytes / sizeof(model::DramWord));
}

}  // namespace nicasim::kit
