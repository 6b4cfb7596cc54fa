#include "driver/card/device.h"

#include <fmt/core.h>

#include <cerrno>

namespace nicasim::card {
namespace {

std::uint32_t existing(std::optional<std::uint32_t> result, std::uint32_t address) {
  if (!result) throw Refusal(ENXIO, fmt::format("the ikernel has no register {:#x}", address));
  return *result;
}

}  // namespace

std::uint32_t Device::read_register(InstanceId instance, std::uint32_t address) {
  return existing(access(instance, address, std::nullopt), address);
}

void Device::write_register(InstanceId instance, std::uint32_t address, std::uint32_t value) {
  existing(access(instance, address, value), address);
}

}  // namespace nicasim::card
