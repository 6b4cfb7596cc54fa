#include "sim/core/module_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace nicasim {

ModuleSpec ModuleSpec::parse(std::string_view text) {
  const auto is_file = [](std::string_view file) {
    std::error_code absent;
    return std::filesystem::is_regular_file(file, absent);
  };
  ModuleSpec spec;
  // From the end, since a path may have commas too.
  while (!is_file(text)) {
    const std::size_t comma = text.rfind(',');
    if (comma == std::string_view::npos) {
      throw std::invalid_argument(
          fmt::format("{} is not a file: name a plug-in that nicasim_module() has built", text));
    }
    const std::string_view parameter = text.substr(comma + 1);
    const std::size_t equals = parameter.find('=');
    if (equals == std::string_view::npos) {
      throw std::invalid_argument(fmt::format("expected NAME=VALUE, not '{}'", parameter));
    }
    spec.parameters.emplace(parameter.substr(0, equals), parameter.substr(equals + 1));
    text = text.substr(0, comma);
  }

  spec.path = std::filesystem::absolute(text);
  const auto name = spec.parameters.find("name");
  spec.name = name != spec.parameters.end() ? name->second : spec.path.stem().string();
  if (!is_plain_name(spec.name)) {
    throw std::invalid_argument(fmt::format(
        "'{}' cannot name a module: use letters, digits, - and _, as in PATH,name=tap", spec.name));
  }
  return spec;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
}

}  // namespace nicasim
