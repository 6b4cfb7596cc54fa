#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

using namespace hw::plugin;

constexpr std::size_t kValueAt = 14;
constexpr std::size_t kValueBytes = 4;

Bytes value_bytes(const Bytes& payload) {
  Bytes bytes(kValueBytes);
  for (std::size_t i = 0; i < kValueBytes && kValueAt + i < payload.size(); ++i) {
    bytes[i] = payload[kValueAt + i];
  }
  return bytes;
}

class Threshold final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    const auto own = [&](std::uint32_t address) -> auto& {
      return at(packet.owner, address);
    };

    const Bytes bytes = value_bytes(packet.payload);
    std::uint32_t value = 0;
    for (const std::uint8_t byte : bytes) value = value << 8 | byte;
    own(kMin) = std::min(own(kMin), value);
    own(kMax) = std::max(own(kMax), value);
    ++own(kCount);
    own(kSumLow) += value;
    if (own(kSumLow) < value) ++own(kSumHigh);

    packet.ring = own(kRingId);
    if (!shell.may_send(kToHost, packet.owner, packet.ring)) {
      ++own(kDroppedBackpressure);
      return shell.raise("drops.may_not_send");
    }
    if (value < own(kThreshold)) {
      ++own(kDropped);
      return shell.raise("drops.below_threshold");
    }
    if (packet.ring != 0) packet.payload = bytes;
    shell.send(kToHost, packet);
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    return Ikernel::write(owner, address, address == kRingId ? value % kRings : value);
  }

  void clear(unsigned owner) override {
    Ikernel::clear(owner);
    at(owner, kMin) = 0xffffffff;
  }
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Threshold>(shell);
}

}  // namespace nicasim::model
