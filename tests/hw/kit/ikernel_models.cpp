#include "tests/hw/kit/ikernel_models.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace nicasim::hwtest {
namespace {

using Drop = std::optional<std::string_view>;

class Passthrough final : public IkernelModel {
 public:
  Drop process(Packet& packet, const HasCredit& has_credit) override {
    if (packet.direction == kToNet) return {};
    packet.ring = at(packet.instance, hw::passthrough::kRingId);
    const bool asks = packet.ring != 0 && at(packet.instance, hw::passthrough::kIgnoreCredits) == 0;
    if (asks && !has_credit(packet.ring)) return "drops.may_not_send";
    return {};
  }
};

class Threshold final : public IkernelModel {
 public:
  Drop process(Packet& packet, const HasCredit& has_credit) override {
    using namespace hw::threshold;
    if (packet.direction == kToNet) return {};
    const auto own = [&](std::uint32_t address) -> auto& {
      return at(packet.instance, address);
    };

    Bytes& payload = packet.datagram.payload;
    const auto value = static_cast<std::uint32_t>(number_at(payload, kValueAt, kValueBytes));
    own(kMin) = std::min(own(kMin), value);
    own(kMax) = std::max(own(kMax), value);
    ++own(kCount);
    own(kSumLow) += value;
    if (own(kSumLow) < value) ++own(kSumHigh);

    packet.ring = own(kRingId);
    if (packet.ring != 0 && !has_credit(packet.ring)) {
      ++own(kDroppedBackpressure);
      return "drops.may_not_send";
    }
    if (value < own(kThreshold)) {
      ++own(kDropped);
      return "drops.below_threshold";
    }
    if (packet.ring != 0) {
      payload.clear();
      append_number(payload, value, kValueBytes);
    }
    return {};
  }

 private:
  static constexpr std::size_t kValueAt = 14;
  static constexpr std::size_t kValueBytes = 4;

  std::uint32_t reset_value(std::uint32_t address) const override {
    return address == hw::threshold::kMin ? 0xffffffff : 0;
  }
};

class Echo final : public IkernelModel {
 public:
  Drop process(Packet& packet, const HasCredit& /*has_credit*/) override {
    if (packet.direction == kToNet) return {};
    Datagram& datagram = packet.datagram;
    if (at(packet.instance, hw::echo::kSockperf) != 0) {
      if ((number_at(datagram.payload, kFlagsAt, 2) & kWantsReply) == 0) {
        return "drops.no_reply_wanted";
      }
      datagram.payload[kFlagsAt + 1] &= ~kFromClient;
    }
    std::swap(datagram.source, datagram.destination);
    packet.direction = kToNet;
    return {};
  }

 private:
  static constexpr std::size_t kFlagsAt = 8;
  static constexpr unsigned kFromClient = 1;
  static constexpr unsigned kWantsReply = 2;
};

class Rogue final : public IkernelModel {
 public:
  Drop process(Packet& packet, const HasCredit& /*has_credit*/) override {
    packet.ring = at(0, rogue::kRingId);
    if (const auto port = at(0, rogue::kPort)) packet.datagram.destination.port = port;
    if (const auto length = at(0, rogue::kLength)) packet.datagram.payload.assign(length, 0xa5);
    return {};
  }

  std::uint32_t& at(unsigned /*instance*/, std::uint32_t address) override {
    return IkernelModel::at(0, address);
  }
};

}  // namespace

std::unique_ptr<IkernelModel> IkernelModel::make(std::string_view name) {
  if (name == "passthrough") return std::make_unique<Passthrough>();
  if (name == "threshold") return std::make_unique<Threshold>();
  if (name == "echo") return std::make_unique<Echo>();
  if (name == "rogue") return std::make_unique<Rogue>();
  throw std::invalid_argument("there is no reference model of the ikernel " + std::string(name));
}

std::uint32_t& IkernelModel::at(unsigned instance, std::uint32_t address) {
  return registers_[instance].try_emplace(address, reset_value(address)).first->second;
}

}  // namespace nicasim::hwtest
