#include "host/nicactl/table.h"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>

namespace nicasim::nicactl {
namespace {

std::string text_of(const Table::Cell& cell) {
  if (const auto* number = std::get_if<std::uint64_t>(&cell)) return std::to_string(*number);
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  return "-";
}

}  // namespace

void print_aligned(const Table& table, std::ostream& out) {
  std::vector<std::vector<std::string>> lines{table.columns};
  for (const auto& row : table.rows) {
    std::transform(row.begin(), row.end(), std::back_inserter(lines.emplace_back()), text_of);
  }

  std::vector<int> widths(table.columns.size());
  for (const auto& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      widths[column] = std::max(widths[column], static_cast<int>(line[column].size()));
    }
  }
  for (const auto& line : lines) {
    for (std::size_t column = 0; column + 1 < line.size(); ++column) {
      out << std::left << std::setw(widths[column]) << line[column] << "  ";
    }
    out << line.back() << '\n';
  }
}

void print_json(const Table& table, std::ostream& out) {
  auto objects = nlohmann::ordered_json::array();
  for (const auto& row : table.rows) {
    auto& object = objects.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      std::visit([&](const auto& value) { object[table.columns[column]] = value; }, row[column]);
    }
  }
  // A path need not be UTF-8.
  out << objects.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace nicasim::nicactl
