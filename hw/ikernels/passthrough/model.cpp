#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

using namespace hw::plugin;

class Passthrough final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    packet.ring = at(packet.owner, kRingId);
    const bool asks = packet.ring != 0 && at(packet.owner, kIgnoreCredits) == 0;
    if (asks && !shell.may_send(kToHost, packet.owner, packet.ring)) {
      return shell.raise("drops.may_not_send");
    }
    shell.send(kToHost, packet);
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    return Ikernel::write(owner, address, address == kRingId ? value % kRings : value & 1);
  }
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Passthrough>(shell);
}

}  // namespace nicasim::model
