#include "driver/preload/host.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "driver/abi/environment.h"
#include "driver/base/unix_socket.h"

namespace nicasim::preload {
namespace {

void add_preloads(std::string_view list, HostSettings& settings) {
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find_first_of(": "));
    list.remove_prefix(std::min(list.size(), entry.size() + 1));
    if (!entry.substr(entry.rfind('/') + 1).starts_with("libnicasim-")) continue;
    settings.preloads.emplace_back(entry);
    const char* search_path = std::getenv("LD_LIBRARY_PATH");
    if (entry.find('/') == std::string_view::npos && search_path != nullptr) {
      settings.library_path = search_path;
    }
  }
}

[[gnu::constructor]] void read_settings_early() {
  initial_settings();
}

}  // namespace

const char* HostSettings::find(std::string_view name) const {
  for (const std::string& entry : variables) {
    if (const char* value = value_in(entry.c_str(), name)) return value;
  }
  return nullptr;
}

// Never destroyed, since exit handlers may still start programs.
const HostSettings& initial_settings() {
  static const HostSettings* const settings = [] {
    auto* found = new HostSettings;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (text.starts_with("NICASIM_") || value_in(*entry, abi::kCatalogVariable) != nullptr) {
        found->variables.emplace_back(text);
      } else if (const char* list = value_in(*entry, "LD_PRELOAD")) {
        add_preloads(list, *found);
      }
    }
    return found;
  }();
  return *settings;
}

const char* value_in(const char* entry, std::string_view name) {
  const bool named =
      std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=';
  return named ? entry + name.size() + 1 : nullptr;
}

const char* host_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) value = initial_settings().find(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

UniqueFd connect_to_adapter(const std::string& path) {
  UniqueFd socket = connect_unix(path, SOCK_SEQPACKET);
  if (socket || errno != EACCES) return socket;
  return connect_unix(abi::kAdapterDirectory + path.substr(path.rfind('/')), SOCK_SEQPACKET);
}

}  // namespace nicasim::preload
