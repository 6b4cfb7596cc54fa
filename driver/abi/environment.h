// How a program on a simulated host finds the simulator.
#pragma once

#include <cstdlib>

namespace nicasim::abi {

// Paths of the host's SOCK_SEQPACKET sockets, which the launcher sets for every command.
inline constexpr const char* kVerbsSocketVariable = "NICASIM_VERBS_SOCKET";
inline constexpr const char* kCmSocketVariable = "NICASIM_CM_SOCKET";
inline constexpr const char* kCardSocketVariable = "NICASIM_CARD_SOCKET";
inline constexpr const char* kNicSocketVariable = "NICASIM_NIC_SOCKET";

// Without namespaces: what the resolver should answer, as "NAME=ADDRESS NAME=ADDRESS ...".
inline constexpr const char* kAliasesVariable = "NICASIM_ALIASES";

inline constexpr const char* kManagerSocketVariable = "NICA_MANAGER_SOCKET";
inline constexpr const char* kDefaultManagerSocket = "/var/run/nica-manager.socket";

inline const char* manager_socket_path() {
  const char* path = ::secure_getenv(kManagerSocketVariable);
  return path != nullptr && *path != '\0' ? path : kDefaultManagerSocket;
}

// The path of a catalog_file.h.
inline constexpr const char* kCatalogVariable = "NICA_CATALOG";

inline constexpr const char* kDeviceName = "nica0";

}  // namespace nicasim::abi
