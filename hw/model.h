// An ikernel as C++: the ports of hw/ikernels/ports, a packet at a time. Such a model runs in a
// slot in place of RTL, and tells the test kit what the RTL should do.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hw/description.h"

namespace nicasim::model {

using Bytes = std::vector<std::uint8_t>;
using Cycle = std::uint64_t;
using DramWord = std::array<std::uint8_t, 64>;

inline constexpr unsigned kRings = 64;
inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();
inline constexpr std::uint64_t kAllBytes = ~std::uint64_t{0};

enum Direction { kToHost, kToNet };

struct Endpoint {
  std::uint64_t mac = 0;
  std::uint32_t ip = 0;
  std::uint16_t port = 0;
};

struct Datagram {
  Endpoint source;
  Endpoint destination;
  std::optional<std::uint16_t> tag;  // the 802.1Q priority and VLAN id
  std::uint16_t ip_id = 0;
  Bytes payload;
};

// A payload with its meta_t. A ring message uses only payload, id, owner, ring and ip_id.
struct Packet : Datagram {
  unsigned owner = 0;
  unsigned ring = 0;  // 0 for a datagram
  unsigned flow = 0;
  std::uint32_t id = 0;
};

// The traffic class of an instance's packets. Class 7 is for frames that meet no ikernel.
constexpr unsigned class_of(unsigned owner) {
  return owner % 8 == 7 ? 0 : owner % 8;
}

inline Packet reply_to(Packet request) {
  std::swap(request.source, request.destination);
  return request;
}

// What a model can ask of its slot. Each call returns when it is done.
class Shell {
 public:
  virtual const hw::Ikernel& description() const = 0;
  virtual Cycle now() const = 0;

  // The shell drops what the instance has no right to send, as it does for RTL.
  virtual void send(Direction direction, const Packet& packet) = 0;
  virtual bool may_send(Direction direction, unsigned owner, unsigned ring = 0) const = 0;

  // Counts an event of the description. Throws std::invalid_argument for any other name.
  void raise(std::string_view event) {
    const auto events = description().events;
    const auto found = std::ranges::find(events, event, &hw::Counter::name);
    if (found == events.end()) {
      throw std::invalid_argument("ikernel.toml has no event '" + std::string(event) + "'");
    }
    count_event(static_cast<unsigned>(found - events.begin()));
  }

  // Addresses count words. Outside the instance's memory, these give nothing and false.
  virtual std::optional<DramWord> read_dram(unsigned owner, std::uint32_t address) = 0;
  virtual bool write_dram(unsigned owner, std::uint32_t address, const DramWord& word,
                          std::uint64_t byte_mask = kAllBytes) = 0;

 protected:
  ~Shell() = default;
  virtual void count_event(unsigned index) = 0;
};

// As it stands, this forwards every packet, and keeps what is written to a described register.
// Its functions are called one at a time.
class Ikernel {
 public:
  explicit Ikernel(Shell& slot) : shell(slot) {}
  virtual ~Ikernel() = default;

  // These may send any number of packets, either way.
  virtual void from_net(Packet& packet) { shell.send(kToHost, packet); }
  virtual void from_host(Packet& packet) { shell.send(kToNet, packet); }

  // Nothing and false refuse the access.
  virtual std::optional<std::uint32_t> read(unsigned owner, std::uint32_t address) {
    return describes(address) ? std::optional(at(owner, address)) : std::nullopt;
  }
  virtual bool write(unsigned owner, std::uint32_t address, std::uint32_t value) {
    if (describes(address)) at(owner, address) = value;
    return describes(address);
  }
  // Forgets all about an instance. Comes for each one after reset, too.
  virtual void clear(unsigned owner) { registers_.erase(owner); }

  // For what the ikernel does of its own accord. It is called after each of the functions above,
  // when may_send() may have changed, and in the cycle that it last returned. Packets and accesses
  // wait meanwhile, so send a packet and return now() rather than send many.
  virtual Cycle work() { return kNever; }

  // The kit leaves an event unchecked if this is false: for one that depends on the RTL's timing.
  virtual bool predicts(std::string_view /*event*/) const { return true; }

 protected:
  // The storage behind read() and write(), which clear() returns to 0.
  std::uint32_t& at(unsigned owner, std::uint32_t address) { return registers_[owner][address]; }

  Shell& shell;

 private:
  bool describes(std::uint32_t address) const {
    return std::ranges::count(shell.description().registers, address, &hw::Register::address) != 0;
  }

  std::map<unsigned, std::map<std::uint32_t, std::uint32_t>> registers_;
};

// An ikernel's model.cpp defines this.
std::unique_ptr<Ikernel> make(Shell& shell);
using Factory = decltype(&make);

}  // namespace nicasim::model
