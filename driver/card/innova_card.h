#pragma once

#include <string>

#include "driver/base/unique_fd.h"
#include "driver/card/seams.h"

namespace nicasim::card {

// The registers of a Mellanox Innova card, through the device file of Mellanox's tools. Failures
// are CardLost.
class InnovaCard final : public RegisterBus {
 public:
  // Finds the transport and the byte order, and writes nothing.
  explicit InnovaCard(std::string device_path);

  // The settings that NICA's image needs in the shell around it.
  void set_up_shell();

  std::uint32_t read(std::uint32_t address) override;
  void write(std::uint32_t address, std::uint32_t value) override;

 private:
  std::uint32_t read_version_over(unsigned long transport);
  void update(std::uint32_t address, std::uint32_t mask, std::uint32_t value);
  void check(ssize_t size, const char* verb, std::uint32_t address) const;

  const std::string path_;
  const UniqueFd device_;
  bool big_endian_ = false;
};

}  // namespace nicasim::card
