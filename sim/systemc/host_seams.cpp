#include "sim/systemc/host_seams.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace nicasim::systemc {

void RegisterDecoder::add_window(std::uint32_t first, std::uint32_t last, RegisterTarget& target) {
  const std::string window = fmt::format("the register window from {:#x} to {:#x}", first, last);
  if (last < first) throw std::invalid_argument(window + " is empty");
  for (const Window& other : windows_) {
    if (first > other.last || last < other.first) continue;
    throw std::invalid_argument(
        fmt::format("{} overlaps the one from {:#x} to {:#x}", window, other.first, other.last));
  }
  windows_.push_back({first, last, &target});
}

void RegisterDecoder::read(std::uint32_t address, std::function<void(std::uint32_t)> done) {
  target_of(address).read(address, std::move(done));
}

void RegisterDecoder::write(std::uint32_t address, std::uint32_t value,
                            std::function<void()> done) {
  target_of(address).write(address, value, std::move(done));
}

RegisterTarget& RegisterDecoder::target_of(std::uint32_t address) const {
  for (const Window& window : windows_) {
    if (window.first <= address && address <= window.last) return *window.target;
  }
  return *fpga_;
}

void HostSeams::connect(HostPort& port) {
  bus = &port;
  if (doorbells != nullptr) port.divert_doorbells(*doorbells);
}

}  // namespace nicasim::systemc
