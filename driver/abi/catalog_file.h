// Descriptions of ikernels as a text file. It tells the manager and nicactl of those that do not
// ship, since a card knows only their UUIDs.
#pragma once

#include <deque>
#include <istream>
#include <span>
#include <string>
#include <vector>

#include "hw/description.h"

namespace nicasim::abi {

// Where a simulated card leaves its own.
inline std::string catalog_beside(const std::string& card_socket) {
  return card_socket + ".catalog";
}

std::string catalog_text(std::span<const hw::Ikernel> ikernels);

class Catalog {
 public:
  Catalog() = default;
  // Throws std::runtime_error.
  explicit Catalog(std::istream& text);
  Catalog(const Catalog&) = delete;

  const std::vector<hw::Ikernel>& ikernels() const { return ikernels_; }

 private:
  bool read_ikernel(std::istream& text);
  std::string_view read_text(std::istream& text);

  std::vector<hw::Ikernel> ikernels_;
  // What those refer to.
  std::deque<std::string> texts_;
  std::deque<std::vector<hw::Register>> registers_;
  std::deque<std::vector<hw::Counter>> events_;
};

}  // namespace nicasim::abi
