#include "driver/card/innova_card.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>
#include <utility>

#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {
namespace {

constexpr unsigned long kSelectTransport = _IOW('m', 0x80, std::uint32_t);  // takes it by value
constexpr unsigned long kOverI2c = 0;
constexpr unsigned long kOverRdma = 1;

constexpr std::uint32_t kMaxShellVersion = 0xffff;

constexpr std::array<std::uint32_t, 2> kShellPorts{0x990000, 0x9b0000};
constexpr std::uint32_t kPortControl = 0x4;
constexpr std::uint32_t kCreditsOff = 1 << 15;
constexpr std::uint32_t kPortFrameSize = 0x201c;
constexpr std::uint32_t kFrameSizeMask = 0x3fff;
constexpr std::uint32_t kFrameSize = 1522;

}  // namespace

InnovaCard::InnovaCard(std::string device_path)
    : path_(std::move(device_path)), device_(::open(path_.c_str(), O_RDWR | O_CLOEXEC)) {
  if (!device_) throw CardLost(fmt::format("cannot open {}: {}", path_, std::strerror(errno)));
  std::uint32_t version = 0;
  try {
    version = read_version_over(kOverRdma);
  } catch (const CardLost&) {
    version = read_version_over(kOverI2c);  // far slower, but it needs no link
  }
  big_endian_ = version == 0 || version > kMaxShellVersion;
}

void InnovaCard::set_up_shell() {
  for (const std::uint32_t port : kShellPorts) {
    update(port + kPortControl, kCreditsOff, kCreditsOff);
    update(port + kPortFrameSize, kFrameSizeMask, kFrameSize);
  }
}

std::uint32_t InnovaCard::read(std::uint32_t address) {
  std::uint32_t word = 0;
  check(TEMP_FAILURE_RETRY(::pread(device_.get(), &word, sizeof word, address)), "read", address);
  return big_endian_ ? be32toh(word) : le32toh(word);
}

void InnovaCard::write(std::uint32_t address, std::uint32_t value) {
  const std::uint32_t word = big_endian_ ? htobe32(value) : htole32(value);
  check(TEMP_FAILURE_RETRY(::pwrite(device_.get(), &word, sizeof word, address)), "write", address);
}

std::uint32_t InnovaCard::read_version_over(unsigned long transport) {
  if (::ioctl(device_.get(), kSelectTransport, transport) < 0) {
    throw CardLost(fmt::format("{} is not the device file of an Innova card: {}", path_,
                               std::strerror(errno)));
  }
  return read(hw::card::kShellVersion);
}

void InnovaCard::update(std::uint32_t address, std::uint32_t mask, std::uint32_t value) {
  write(address, (read(address) & ~mask) | value);
}

void InnovaCard::check(ssize_t size, const char* verb, std::uint32_t address) const {
  if (size == sizeof(std::uint32_t)) return;
  throw CardLost(fmt::format("cannot {} register {:#x} through {}: {}", verb, address, path_,
                             size < 0 ? std::strerror(errno) : "the access was cut short"));
}

}  // namespace nicasim::card
