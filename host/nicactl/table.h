#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

namespace nicasim::nicactl {

struct Table {
  using Cell = std::variant<std::uint64_t, std::string, std::nullptr_t>;
  static constexpr std::nullptr_t kNone = nullptr;  // "-", or null in JSON

  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

void print_aligned(const Table& table, std::ostream& out);

// An array with an object for each row.
void print_json(const Table& table, std::ostream& out);

}  // namespace nicasim::nicactl
