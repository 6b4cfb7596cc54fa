#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace nicasim {

// A SystemC plug-in that the user has asked for.
struct ModuleSpec {
  std::filesystem::path path;  // absolute
  std::string name;            // in messages, waveforms, captures and stats.json
  std::map<std::string, std::string> parameters;

  // Reads PATH[,NAME=VALUE]... Throws std::invalid_argument.
  static ModuleSpec parse(std::string_view text);
};

// Whether it is made of letters, digits, - and _, and so can be a scope or a key of stats.json.
bool is_plain_name(std::string_view name);

}  // namespace nicasim
