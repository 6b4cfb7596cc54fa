// An Ethernet interface of the machine that runs the simulator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/base/netlink.h"
#include "driver/base/unique_fd.h"
#include "sim/wire/bytes.h"
#include "sim/wire/offload.h"

namespace nicasim::testbed {

// Needs no privilege. Throws std::invalid_argument if there is no such Ethernet interface.
std::size_t mtu_of_interface(const std::string& name);

// A packet socket that sees every frame that arrives. Nothing here blocks.
class Interface {
 public:
  struct Arrival {
    wire::Bytes frame;  // valid until the next read; empty if the kernel could not hand it over
    wire::Offloads offloads;
  };

  // Needs CAP_NET_RAW, so it comes before any user namespace is entered. Throws with the fix.
  explicit Interface(std::string name);

  int frames_fd() const { return socket_.get(); }
  std::optional<Arrival> read();
  // Returns 0, or the reason as an errno value.
  int write(wire::Bytes frame);
  // Frames that found the socket's buffer full since the last call.
  std::uint64_t take_overruns();

  // Readable when a link may have changed.
  int changes_fd() const { return changes_.fd(); }
  // Throws std::runtime_error unless the interface is there, up, and has a carrier.
  void check_link();

 private:
  std::string name_;
  int index_ = 0;
  UniqueFd socket_;
  netlink::Monitor changes_;
  std::vector<std::uint8_t> buffer_;
};

}  // namespace nicasim::testbed
