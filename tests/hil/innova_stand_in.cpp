// Preloaded into nica-manager, this makes a plain file act as the device file of an Innova card.
// Behind it is the RTL, cut down to NICA's original registers: anything else fails with EIO.
//
//   STAND_IN_FILE        the file. It gets a line for each transport chosen and shell setting made
//   STAND_IN_CARD, _KEY  as nica-manager's --card and --card-key
//   STAND_IN_BIG_ENDIAN  if set, words cross the file most significant byte first
//   STAND_IN_NO_RDMA     if set, only the I2C transport works
//
// The numbers are written out here, so that a mistake in the manager's does not carry over.
#include <dlfcn.h>
#include <endian.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <stdexcept>

#include "driver/card/simulated_card.h"

namespace {

std::optional<std::string> setting(const std::string& name) {
  const char* const value = std::getenv(("STAND_IN_" + name).c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

void record(const std::string& line) {
  std::ofstream(setting("FILE").value(), std::ios::app) << line << '\n';
}

void require(bool original, const char* what, std::uint32_t number) {
  if (!original)
    throw std::runtime_error(fmt::format("the original has no {} {:#x}", what, number));
}

class OriginalMap {
 public:
  std::uint32_t read(std::uint32_t address) {
    if (shell_.contains(address)) return shell_[address];
    if (address == kCapability) return 0xdeadf00d;
    require(readable_.contains(address) || in_gateway(address, 0x10) || in_gateway(address, 0x18),
            "register to read at", address);
    return rtl_.read(address);
  }

  void write(std::uint32_t address, std::uint32_t value) {
    if (shell_.contains(address)) {
      shell_[address] = value;
      return record(fmt::format("{:#x} = {:#x}", address, value));
    }
    if (in_gateway(address, 0)) {
      if (value != 0) check_command(address, value & 0x3fffffff);
    } else if (in_gateway(address, 8)) {
      data_in_ = value;
    } else if (address == kCredit) {
      require(value >> 24 == 0, "credit word", value);
    } else {
      require(address == 0x10 || address == 0x410 || address == 0x1034, "register to write at",
              address);
    }
    rtl_.write(address, value);
  }

 private:
  static constexpr std::uint32_t kCapability = 0x810;
  static constexpr std::uint32_t kCredit = 0x1050;
  static constexpr std::uint32_t kClasses = 4;

  bool in_gateway(std::uint32_t address, std::uint32_t offset) const {
    return gateways_.contains(address - offset);
  }

  void check_command(std::uint32_t gateway, std::uint32_t target) const {
    require(target != 0x3fffffff, "clear address", target);
    const std::uint32_t within_path = gateway & ~0x400U;
    if (within_path == 0x18 && target == 0x19) require(data_in_ == 0, "engine", data_in_);
    if (within_path == 0x58) require(target < 0x10 + 2 * kClasses, "arbiter register", target);
  }

  nicasim::card::SimulatedCard rtl_{setting("CARD").value(), setting("KEY"),
                                    std::chrono::seconds(60)};
  const std::set<std::uint32_t> gateways_{0x18, 0x418, 0x58, 0x458, 0x78, 0x1014};
  const std::set<std::uint32_t> readable_{0x10,   0x410,  0x800,    0x1000,   0x1004,
                                          0x1008, 0x100c, 0x900000, 0x900020, 0x900024};
  // The RTL has no vendor's shell around it. The other bits are here to be kept.
  std::map<std::uint32_t, std::uint32_t> shell_{
      {0x990004, 0x10001}, {0x9b0004, 0x20002}, {0x99201c, 0x7fff}, {0x9b201c, 0xbfff}};
  std::uint32_t data_in_ = 0;
};

class DeviceFile {
 public:
  void control(unsigned long request, unsigned long argument) {
    require(request == 0x40046d80 && argument <= 1, "ioctl", request);
    record(argument == 1 ? "rdma" : "i2c");
    reachable_ = argument == 0 || !setting("NO_RDMA");
  }

  void read(void* bytes, std::size_t size, off_t offset) {
    check_access(size);
    const std::uint32_t word = in_file_order(card_.read(offset));
    std::memcpy(bytes, &word, size);
  }

  void write(const void* bytes, std::size_t size, off_t offset) {
    check_access(size);
    std::uint32_t word = 0;
    std::memcpy(&word, bytes, size);
    card_.write(offset, in_file_order(word));
  }

 private:
  void check_access(std::size_t size) const {
    require(size == 4, "access of size", size);
    if (!reachable_) throw std::runtime_error("the transport is down");
  }

  static std::uint32_t in_file_order(std::uint32_t word) {
    return setting("BIG_ENDIAN") ? htobe32(word) : htole32(word);
  }

  OriginalMap card_;
  bool reachable_ = false;
};

bool is_device_file(int fd) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(fd, &opened) == 0 && S_ISREG(opened.st_mode) &&
         ::stat(setting("FILE").value_or("").c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

DeviceFile& device_file() {
  static DeviceFile file;
  return file;
}

template <typename... Arguments>
ssize_t serve(ssize_t result, void (DeviceFile::*call)(Arguments...), Arguments... arguments) {
  try {
    (device_file().*call)(arguments...);
    return result;
  } catch (const std::exception& error) {
    std::cerr << "stand-in: " << error.what() << '\n';
    errno = EIO;
    return -1;
  }
}

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

ssize_t pread(int fd, void* buf, size_t nbytes, off_t offset) {
  if (!is_device_file(fd)) return next<decltype(pread)>("pread")(fd, buf, nbytes, offset);
  return serve(static_cast<ssize_t>(nbytes), &DeviceFile::read, buf, nbytes, offset);
}

ssize_t pwrite(int fd, const void* buf, size_t n, off_t offset) {
  if (!is_device_file(fd)) return next<decltype(pwrite)>("pwrite")(fd, buf, n, offset);
  return serve(static_cast<ssize_t>(n), &DeviceFile::write, buf, n, offset);
}

int ioctl(int fd, unsigned long request, ...) {
  std::va_list rest;
  va_start(rest, request);
  const auto argument = va_arg(rest, unsigned long);
  va_end(rest);
  if (!is_device_file(fd)) return next<decltype(ioctl)>("ioctl")(fd, request, argument);
  return static_cast<int>(serve(0, &DeviceFile::control, request, argument));
}
}
#pragma GCC visibility pop
