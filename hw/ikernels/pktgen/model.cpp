#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

namespace reg = hw::plugin;

constexpr std::size_t kTemplateBytes = 2048;
constexpr std::uint32_t kFullQuantum = 47;
constexpr std::int64_t kQuantumBytes = 64;

std::int64_t wire_bytes(const Packet& packet) {
  constexpr std::int64_t kHeaders = 42, kTag = 4, kShortestFrame = 60, kPreambleFcsAndGap = 24;
  const std::int64_t frame = kHeaders + (packet.tag ? kTag : 0) + std::ssize(packet.payload);
  return std::max(frame, kShortestFrame) + kPreambleFcsAndGap;
}

class Pktgen final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_host(Packet& packet) override {
    shell.send(kToNet, packet);
    const unsigned owner = packet.owner;
    ++at(owner, reg::kSent);
    const bool fits = packet.payload.size() <= kTemplateBytes;
    if (!fits && at(owner, reg::kBurstSize) != 0) shell.raise("too_long_to_repeat");
    generators_[owner].pattern = fits ? std::optional(packet) : std::nullopt;
    generators_[owner].remaining = fits ? at(owner, reg::kBurstSize) : 0;
  }

  std::optional<std::uint32_t> read(unsigned owner, std::uint32_t address) override {
    if (address == reg::kRemaining) return generators_[owner].remaining;
    if (address == reg::kQuantum) return generators_[owner].quantum;
    if (address == reg::kDeficit) return generators_[owner].deficit / kQuantumBytes;
    return Ikernel::read(owner, address);
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    Generator& generator = generators_[owner];
    if (address == reg::kRemaining && (generator.pattern || value == 0)) {
      generator.remaining = value;
      return true;
    }
    if (address == reg::kQuantum && value >= 1 && value <= kFullQuantum) {
      generator.quantum = value;
      return true;
    }
    return address == reg::kBurstSize && Ikernel::write(owner, address, value);
  }

  void clear(unsigned owner) override {
    Ikernel::clear(owner);
    generators_[owner] = {};
  }

  Cycle work() override {
    for (unsigned tried = 0; tried < kClasses; ++tried) {
      class_turn_ = (class_turn_ + 1) % kClasses;
      if (shell.may_send(kToNet, class_turn_) && send_copy(class_turn_)) return shell.now();
    }
    return kNever;
  }

 private:
  static constexpr unsigned kInstances = 64;
  static constexpr unsigned kClasses = 7;  // the eighth is for bypass traffic

  struct Generator {
    std::optional<Packet> pattern;
    std::uint32_t remaining = 0;
    std::uint32_t quantum = kFullQuantum;
    std::int64_t deficit = 0;
  };

  bool send_copy(unsigned traffic_class) {
    for (unsigned step = 0; step < kInstances; ++step) {
      const unsigned owner = (turns_[traffic_class] + step) % kInstances;
      Generator& generator = generators_[owner];
      if (class_of(owner) != traffic_class || generator.remaining == 0) continue;

      generator.pattern->ip_id = static_cast<std::uint16_t>(generator.remaining--);
      shell.send(kToNet, *generator.pattern);
      shell.raise("copies");
      ++at(owner, reg::kSent);

      generator.deficit -= wire_bytes(*generator.pattern);
      const bool turn_ends = generator.deficit <= 0;
      if (turn_ends) generator.deficit += generator.quantum * kQuantumBytes;
      generator.deficit = std::max<std::int64_t>(generator.deficit, 0);
      turns_[traffic_class] = turn_ends ? owner + 1 : owner;
      return true;
    }
    return false;
  }

  std::array<Generator, kInstances> generators_;
  std::array<unsigned, kClasses> turns_{};
  unsigned class_turn_ = 0;
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Pktgen>(shell);
}

}  // namespace nicasim::model
