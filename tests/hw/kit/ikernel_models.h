// What each ikernel does to a packet, without any notion of time or congestion.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "tests/hw/kit/address_map.h"
#include "tests/hw/kit/frames.h"

namespace nicasim::hwtest {

struct Packet {
  Direction direction;
  unsigned instance;
  Datagram datagram;
  unsigned ring = 0;
};

class IkernelModel {
 public:
  using HasCredit = std::function<bool(unsigned ring)>;

  // Throws std::invalid_argument if there is no model of that ikernel.
  static std::unique_ptr<IkernelModel> make(std::string_view name);
  virtual ~IkernelModel() = default;

  // Turns the packet into the one to emit, or returns the name of the event that drops it.
  virtual std::optional<std::string_view> process(Packet& packet, const HasCredit& has_credit) = 0;

  // An instance's register.
  virtual std::uint32_t& at(unsigned instance, std::uint32_t address);
  void clear(unsigned instance) { registers_.erase(instance); }

 protected:
  virtual std::uint32_t reset_value(std::uint32_t /*address*/) const { return 0; }

 private:
  std::map<unsigned, std::map<std::uint32_t, std::uint32_t>> registers_;
};

}  // namespace nicasim::hwtest
