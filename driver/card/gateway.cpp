#include "driver/card/gateway.h"

#include <fmt/core.h>

#include <cerrno>

#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {

namespace gateway = hw::gateway;

void Gateway::select_instance(std::uint32_t number) {
  bus_.write(base_ + gateway::kInstance, number);
}

std::optional<std::uint32_t> Gateway::access(std::uint32_t address,
                                             std::optional<std::uint32_t> value) {
  const Outcome outcome = transact(address, value);
  if (outcome.status == gateway::kTimedOut) {
    throw Refusal(ETIMEDOUT, fmt::format("register {:#x} stayed busy", address));
  }
  if (outcome.status != gateway::kOk) return std::nullopt;
  return outcome.value;
}

std::uint32_t Gateway::read(std::uint32_t address) {
  return must_succeed(address, std::nullopt);
}

void Gateway::write(std::uint32_t address, std::uint32_t value) {
  must_succeed(address, value);
}

std::uint32_t Gateway::must_succeed(std::uint32_t address, std::optional<std::uint32_t> value) {
  const Outcome outcome = transact(address, value);
  if (outcome.status != gateway::kOk) {
    throw CardLost(fmt::format("register {:#x} of the gateway at {:#x} failed with status {}",
                               address, base_, outcome.status));
  }
  return outcome.value;
}

Gateway::Outcome Gateway::transact(std::uint32_t address, std::optional<std::uint32_t> value) {
  if (value) bus_.write(base_ + gateway::kDataIn, *value);
  bus_.write(base_ + gateway::kCommand, gateway::kCommandAddress.encode(address) |
                                            gateway::kCommandWrite.encode(value.has_value()) |
                                            gateway::kCommandGo.encode(1));
  const Outcome outcome{.status = await_status(),
                        .value = value ? *value : bus_.read(base_ + gateway::kDataOut)};
  bus_.write(base_ + gateway::kCommand, 0);
  await_done(0);
  return outcome;
}

// The original has no status, and tries a busy register until the command is withdrawn.
std::uint32_t Gateway::await_status() {
  if (map_ == RegisterMap::kOriginal) return poll_done(1) ? gateway::kOk : gateway::kTimedOut;
  await_done(1);
  return bus_.read(base_ + gateway::kStatus);
}

// A poll takes more than a cycle, so this outlasts the hardware's own timeout.
bool Gateway::poll_done(std::uint32_t level) {
  for (std::uint32_t poll = 0; poll < gateway::kTimeoutCycles; ++poll) {
    if (bus_.read(base_ + gateway::kDone) == level) return true;
  }
  return false;
}

void Gateway::await_done(std::uint32_t level) {
  if (!poll_done(level)) throw CardLost(fmt::format("the gateway at {:#x} does not answer", base_));
}

}  // namespace nicasim::card
