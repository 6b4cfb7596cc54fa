// The packets that a protocol timeout waits for.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <tuple>

namespace nicasim {

using RawIpAddress = std::array<std::uint8_t, 16>;

// Two queue pairs, and so their requests and answers.
struct Conversation {
  RawIpAddress own;
  std::uint32_t own_qp;
  RawIpAddress peer;
  std::uint32_t peer_qp;
};

// The RoCE packets that are somewhere in the simulation at one moment.
class PacketsInFlight {
 public:
  void add(const RawIpAddress& source, const RawIpAddress& destination, std::uint32_t qp) {
    packets_.emplace(source, destination, qp);
  }

  bool has_any_of(const Conversation& ends) const {
    return packets_.contains({ends.own, ends.peer, ends.peer_qp}) ||
           packets_.contains({ends.peer, ends.own, ends.own_qp});
  }

 private:
  std::set<std::tuple<RawIpAddress, RawIpAddress, std::uint32_t>> packets_;
};

}  // namespace nicasim
