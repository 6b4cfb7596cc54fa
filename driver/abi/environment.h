// How a program on a simulated host finds the simulator.
#pragma once

namespace nicasim::abi {

// Paths of the host's SOCK_SEQPACKET sockets, which the launcher sets for every command.
inline constexpr const char* kVerbsSocketVariable = "NICASIM_VERBS_SOCKET";
inline constexpr const char* kCardSocketVariable = "NICASIM_CARD_SOCKET";

inline constexpr const char* kManagerSocketVariable = "NICA_MANAGER_SOCKET";
inline constexpr const char* kDefaultManagerSocket = "/var/run/nica-manager.socket";

inline constexpr const char* kDeviceName = "nica0";

}  // namespace nicasim::abi
