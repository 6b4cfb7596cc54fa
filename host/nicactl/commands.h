#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/libnica/connection.h"
#include "host/nicactl/table.h"

namespace nicasim::nicactl {

using Arguments = std::vector<std::string>;

struct Command {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  std::size_t min_arguments;
  std::size_t max_arguments;

  // Gives what to print. A table of a single cell is printed without its heading.
  std::optional<Table> (*run)(libnica::Connection& manager, const Arguments& arguments);
};

std::span<const Command> commands();

std::string dotted(std::uint32_t address);

}  // namespace nicasim::nicactl
