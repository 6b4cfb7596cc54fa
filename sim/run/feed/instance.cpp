#include "sim/run/feed/instance.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "driver/card/catalog.h"
#include "hw/registers.h"
#include "sim/core/log.h"

namespace nicasim::feed {
namespace {

// As if the ring belonged to a program on h0.
constexpr card::RingDestination kRingDestination{
    .mac = {2, 0, 0, 0, 0, 1}, .address = 0xc0000201, .qp_number = 1};

}  // namespace

Instance::Instance(card::RegisterBus& bus, const hw::Ikernel& ikernel, const FeedOptions& options)
    : options_(options),
      ikernel_(ikernel),
      bus_(bus),
      card_(bus_, options.port ? card::Steering::kPort : card::Steering::kAllUdp),
      instance_(card_.create_instance(ikernel_.uuid, log_dram_size())) {
  try {
    for (const std::string& name : options.gets) gets_.emplace_back(name, address_of(name));
    // The card does this only for the ikernels that ship.
    if (ikernel_.dram_register && log_dram_size() != 0) {
      card_.write_register(instance_, *ikernel_.dram_register,
                           card::log_dram_words(card::dram_bytes(log_dram_size())));
    }
    if (options.ring) open_ring();
    for (const auto& [name, value] : options.sets) {
      card_.write_register(instance_, address_of(name), value);
    }
    card_.attach(instance_, {.port = options.port.value_or(0)});
  } catch (const card::Refusal& refusal) {
    throw std::invalid_argument(refusal.what());
  }
}

std::uint32_t Instance::address_of(const std::string& name) const {
  return card::register_address(ikernel_, name);
}

std::uint32_t Instance::log_dram_size() const {
  return options_.log_dram_size.value_or(ikernel_.log_dram_size);
}

void Instance::open_ring() {
  if (!ikernel_.ring_register) {
    throw std::invalid_argument(fmt::format("--ring: {} does not use a ring", ikernel_.name));
  }
  ring_ = card_.create_ring(instance_, kRingDestination);
  card_.write_register(instance_, *ikernel_.ring_register, *ring_);
  renew_credit();
}

void Instance::renew_credit() {
  if (!ring_) return;
  const std::uint64_t ample = ring_messages() + kCreditWindow;
  card_.set_credit_limit(*ring_, std::min(ample, options_.credits.value_or(ample)) & 0xffff);
}

std::uint64_t Instance::ring_messages() {
  constexpr std::uint32_t kInFirstSlot =
      hw::card::kSlotStride + hw::slot::kN2hCounters + hw::lane::kEmittedRing;
  const std::uint64_t low = bus_.read(kInFirstSlot);
  return std::uint64_t{bus_.read(kInFirstSlot + 4)} << 32 | low;
}

bool Instance::print_registers() {
  bool all_read = true;
  for (const auto& [name, address] : gets_) {
    try {
      fmt::print("{}={}\n", name, card_.read_register(instance_, address));
    } catch (const card::Refusal& refusal) {
      log("--get {}: {}", name, refusal.what());
      all_read = false;
    }
  }
  return all_read;
}

}  // namespace nicasim::feed
