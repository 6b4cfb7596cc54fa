#include "sim/testbed/toml_table.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "driver/abi/unique_fd.h"

namespace nicasim::testbed {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;

class LocatedError : public std::invalid_argument {
 public:
  LocatedError(const toml::source_region& where, std::string_view message)
      : invalid_argument(
            fmt::format("{}:{}: {}", where.path ? *where.path : "", where.begin.line, message)) {}
};

// In sequence, since the file may be a pipe.
std::string read_file(const std::filesystem::path& path) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block;
  while (text.size() <= kMaxFileBytes) {
    const ssize_t size = file ? ::read(file.get(), block.data(), block.size()) : -1;
    if (size == 0) return text;
    if (size < 0)
      throw std::invalid_argument(
          fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
    text.append(block.data(), size);
  }
  throw std::invalid_argument(path.string() + " is larger than 1 MiB");
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const bool differs = std::tolower(static_cast<unsigned char>(letter)) != to[i - 1];
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + differs}));
    }
  }
  return row.back();
}

std::string suggest(std::string_view key, TomlTable::Keys known) {
  const auto distance = [&](std::string_view other) { return edit_distance(key, other); };
  const std::string_view nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= 2) return fmt::format("did you mean '{}'?", nearest);
  std::string list;
  for (const std::string_view other : known)
    list += fmt::format("{}{}", list.empty() ? "" : ", ", other);
  return "the keys here are " + list;
}

template <typename T>
T expect(const std::optional<T>& value, std::string_view expected) {
  if (value) return *value;
  throw std::invalid_argument(fmt::format("expected {}", expected));
}

}  // namespace

toml::table parse_toml_file(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument(path.string() + " is not UTF-8 text: save it as UTF-8");
  }
  try {
    return toml::parse(text, path.string());
  } catch (const toml::parse_error& error) {
    throw LocatedError(error.source(), error.description());
  }
}

TomlTable::TomlTable(const toml::table& table, std::string prefix, Keys known)
    : table_(table), prefix_(std::move(prefix)) {
  for (const auto& [key, node] : table) {
    if (std::ranges::find(known, key.str()) != known.end()) continue;
    throw LocatedError(key.source(), fmt::format("{}{}: unknown key; {}", prefix_, key.str(),
                                                 suggest(key.str(), known)));
  }
}

void TomlTable::require(std::string_view key, std::string_view example) const {
  if (has(key)) return;
  throw LocatedError(table_.source(),
                     fmt::format("{0}{1}: missing; write '{1} = {2}'", prefix_, key, example));
}

void TomlTable::integer(std::string_view key, const Use<std::int64_t>& use) const {
  visit(key, [&](const toml::node& node) {
    use(expect(node.value_exact<std::int64_t>(), "a whole number"));
  });
}

void TomlTable::number(std::string_view key, const Use<double>& use) const {
  visit(key, [&](const toml::node& node) {
    use(expect(node.is_number() ? node.value<double>() : std::nullopt, "a number"));
  });
}

void TomlTable::boolean(std::string_view key, const Use<bool>& use) const {
  visit(key,
        [&](const toml::node& node) { use(expect(node.value_exact<bool>(), "true or false")); });
}

void TomlTable::text(std::string_view key, const Use<std::string>& use) const {
  visit(key, [&](const toml::node& node) {
    use(expect(node.value_exact<std::string>(), "text in quotes"));
  });
}

void TomlTable::each_text(std::string_view key, const Use<std::string>& use) const {
  visit_each(key, "a list in brackets", [&](const toml::node& node) {
    use(expect(node.value_exact<std::string>(), "text in quotes"));
  });
}

void TomlTable::table(std::string_view key, Keys known, const Use<TomlTable>& use) const {
  const std::string name = prefix_ + std::string(key);
  visit(key, [&](const toml::node& node) {
    if (!node.is_table()) throw std::invalid_argument("expected a section [" + name + "]");
    use(TomlTable(*node.as_table(), name + '.', known));
  });
}

void TomlTable::each_table(std::string_view key, Keys known, const Use<TomlTable>& use) const {
  const std::string name = prefix_ + std::string(key);
  const std::string expected = "sections [[" + name + "]]";
  visit_each(key, expected, [&](const toml::node& node) {
    if (!node.is_table()) throw std::invalid_argument("expected " + expected);
    use(TomlTable(*node.as_table(), name + '.', known));
  });
}

void TomlTable::visit(std::string_view key, const Visitor& visitor) const {
  if (const toml::node* const node = table_.get(key)) locate_errors(key, *node, visitor);
}

void TomlTable::visit_each(std::string_view key, std::string_view expected,
                           const Visitor& visitor) const {
  visit(key, [&](const toml::node& node) {
    if (!node.is_array()) throw std::invalid_argument(fmt::format("expected {}", expected));
    for (const toml::node& element : *node.as_array()) locate_errors(key, element, visitor);
  });
}

void TomlTable::locate_errors(std::string_view key, const toml::node& node,
                              const Visitor& visitor) const {
  try {
    visitor(node);
  } catch (const LocatedError&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw LocatedError(node.source(), fmt::format("{}{}: {}", prefix_, key, error.what()));
  }
}

}  // namespace nicasim::testbed
