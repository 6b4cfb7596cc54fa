#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace nicasim::testbed {

// Throws std::invalid_argument.
toml::table parse_toml_file(const std::filesystem::path& path);

// Reads a TOML table strictly. Each reader calls its function only if the key is present. Whatever
// is wrong, including a std::invalid_argument from such a function, is thrown as a
// std::invalid_argument that starts "FILE:LINE: KEY: ".
class TomlTable {
 public:
  using Keys = std::initializer_list<std::string_view>;
  template <typename T>
  using Use = std::function<void(const T&)>;

  // Refuses keys other than `known`, suggesting the nearest.
  TomlTable(const toml::table& table, std::string prefix, Keys known);

  void require(std::string_view key, std::string_view example) const;

  void integer(std::string_view key, const Use<std::int64_t>& use) const;
  void number(std::string_view key, const Use<double>& use) const;
  void boolean(std::string_view key, const Use<bool>& use) const;
  void text(std::string_view key, const Use<std::string>& use) const;
  void each_text(std::string_view key, const Use<std::string>& use) const;
  void table(std::string_view key, Keys known, const Use<TomlTable>& use) const;
  void each_table(std::string_view key, Keys known, const Use<TomlTable>& use) const;
  bool has(std::string_view key) const { return table_.contains(key); }

 private:
  using Visitor = std::function<void(const toml::node&)>;

  void visit(std::string_view key, const Visitor& visitor) const;
  void visit_each(std::string_view key, std::string_view expected, const Visitor& visitor) const;
  void locate_errors(std::string_view key, const toml::node& node, const Visitor& visitor) const;

  const toml::table& table_;
  std::string prefix_;
};

}  // namespace nicasim::testbed
