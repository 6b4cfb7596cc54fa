#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

// In the low byte of a sockperf header's flags.
constexpr std::size_t kFlagsAt = 9;
constexpr std::uint8_t kFromClient = 1;
constexpr std::uint8_t kWantsReply = 2;

class Echo final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    if (at(packet.owner, hw::plugin::kSockperf) != 0) {
      if (packet.payload.size() <= kFlagsAt || (packet.payload[kFlagsAt] & kWantsReply) == 0) {
        return shell.raise("drops.no_reply_wanted");
      }
      packet.payload[kFlagsAt] &= ~kFromClient;
    }
    if (!shell.may_send(kToNet, packet.owner)) return shell.raise("drops.may_not_send");
    shell.send(kToNet, reply_to(packet));
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    return Ikernel::write(owner, address, value & 1);
  }
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Echo>(shell);
}

}  // namespace nicasim::model
