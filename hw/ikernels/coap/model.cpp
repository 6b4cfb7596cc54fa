#include "hw/model.h"

#include <plugin_description.h>

#include <set>

#include "hw/sender_prefix.h"
#include "request.h"
#include "token.h"

namespace nicasim::model {
namespace {

namespace reg = hw::plugin;

constexpr std::uint32_t kQuantumCycles = 512;

// Requests are judged as they come, so none waits, and no class's turn ever runs out.
class Coap final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    const unsigned owner = packet.owner;
    packet.ring = at(owner, reg::kRingId) % kRings;
    const std::optional<Drop> drop = judge(packet);
    ++at(owner, reg::kParsed);
    ++at(owner, drop ? reg::kDropped : reg::kPassed);
    if (drop) {
      if (drop->counter) ++at(owner, *drop->counter);
      return shell.raise(drop->event);
    }
    prefix_sender(packet);
    shell.send(kToHost, packet);
  }

  std::optional<std::uint32_t> read(unsigned owner, std::uint32_t address) override {
    if (address >= reg::kKey0 && address <= reg::kRingId) return ~0U;
    if (address == reg::kQuantum) return kQuantumCycles;
    return Ikernel::read(owner, address);
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    if (address >= reg::kKey0 && address <= reg::kKey15) keyed_.insert(owner);
    return address != reg::kQuantum && address != reg::kDeficit &&
           Ikernel::write(owner, address, value);
  }

  void clear(unsigned owner) override {
    Ikernel::clear(owner);
    keyed_.erase(owner);
  }

 private:
  struct Drop {
    std::string_view event;
    std::optional<std::uint32_t> counter;
  };

  std::optional<Drop> judge(const Packet& packet) {
    const unsigned owner = packet.owner;
    const auto text = coap::find_token(packet.payload);
    const auto token = text ? coap::Token::split(*text) : std::nullopt;
    if (!token) return Drop{"drops.malformed", reg::kDroppedMalformed};

    count_hashing(owner, token->signed_text().size());
    if (!token->says_hs256()) return Drop{"drops.wrong_algorithm", reg::kDroppedWrongAlgorithm};
    if (!keyed_.contains(owner) || !token->is_signed_with(key_of(owner))) {
      return Drop{"drops.forged", reg::kDroppedForged};
    }
    if (const std::uint32_t time = at(owner, reg::kTime); time != 0 && !token->is_current(time)) {
      return Drop{"drops.expired", reg::kDroppedExpired};
    }
    if (packet.ring != 0 && packet.payload.size() > kMaxPrefixedBytes) {
      return Drop{"drops.too_long_for_ring", std::nullopt};
    }
    if (!shell.may_send(kToHost, owner, packet.ring)) {
      return Drop{"drops.may_not_send", reg::kDroppedBackpressure};
    }
    return std::nullopt;
  }

  Bytes key_of(unsigned owner) {
    Bytes key;
    for (std::uint32_t word = reg::kKey0; word <= reg::kKey15; ++word) {
      for (const int shift : {24, 16, 8, 0}) key.push_back(at(owner, word) >> shift);
    }
    return key;
  }

  // Each hash has a block for the key, and at least nine bytes of padding.
  void count_hashing(unsigned owner, std::size_t signed_bytes) {
    at(owner, reg::kInnerBlocks) += 1 + (signed_bytes + 9 + 63) / 64;
    at(owner, reg::kOuterBlocks) += 2;
    ++at(owner, reg::kInnerDigests);
    ++at(owner, reg::kOuterDigests);
  }

  std::set<unsigned> keyed_;  // the instances whose owners have written a key
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Coap>(shell);
}

}  // namespace nicasim::model
