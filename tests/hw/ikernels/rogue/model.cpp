#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

using namespace hw::plugin;

// Only what the rogue does to packets. All instances share the registers of the first.
class Rogue final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override { shell.send(kToHost, altered(packet)); }
  void from_host(Packet& packet) override { shell.send(kToNet, altered(packet)); }

  bool write(unsigned /*owner*/, std::uint32_t address, std::uint32_t value) override {
    return Ikernel::write(0, address, value);
  }
  void clear(unsigned /*owner*/) override { Ikernel::clear(0); }
  bool predicts(std::string_view /*event*/) const override { return false; }

 private:
  Packet& altered(Packet& packet) {
    packet.ring = at(0, kRingId);
    if (const auto port = at(0, kPort)) packet.destination.port = port;
    if (const auto length = at(0, kLength)) packet.payload.assign(length, 0xa5);
    return packet;
  }
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Rogue>(shell);
}

}  // namespace nicasim::model
