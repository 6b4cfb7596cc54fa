// What makes a process a program of a simulated host. It stays one whatever it does to its
// environment.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/base/unique_fd.h"

namespace nicasim::preload {

// The process's environment as it was at the start, as far as nicasim had set it.
struct HostSettings {
  // Null if there was no such variable.
  const char* find(std::string_view name) const;

  std::vector<std::string> variables;  // as "NAME=VALUE"
  std::vector<std::string> preloads;
  std::string library_path;  // where the loader finds preloads that have no directory
};

const HostSettings& initial_settings();

// Null unless `entry` is "`name`=VALUE".
const char* value_in(const char* entry, std::string_view name);

// Null if it is empty or was never set.
const char* host_variable(const char* name);

// To a socket that host_variable() has named. Empty on failure, with errno.
UniqueFd connect_to_adapter(const std::string& path);

}  // namespace nicasim::preload
