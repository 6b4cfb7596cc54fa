#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

using namespace hw::plugin;

class Scribe final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    for (std::uint32_t copy = 0; copy < at(packet.owner, kCopies); ++copy) {
      shell.raise("copied");
      shell.send(kToHost, packet);
    }

    const std::uint32_t address = packet.payload.size() % 4;
    const auto before = shell.read_dram(packet.owner, address);
    if (!before) return shell.raise("no_memory");
    DramWord word{};
    const std::size_t size = std::min(packet.payload.size(), word.size() - 1);
    std::copy_n(packet.payload.begin(), size, word.begin());
    shell.write_dram(packet.owner, address, word, (std::uint64_t{1} << size) - 1);
    packet.payload.assign(before->begin(), before->end());
    shell.send(kToNet, reply_to(packet));
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    if (address == kStray) shell.send(kToHost, {.owner = value});
    return Ikernel::write(owner, address, value);
  }

  Cycle work() override {
    std::uint32_t& ticks = at(0, kTicks);
    if (ticks == 0 || !shell.may_send(kToHost, 0, at(0, kRingId))) return kNever;
    if (shell.now() < due_) return due_;
    due_ = shell.now() + at(0, kPeriod);
    shell.send(kToHost, {{.payload = {static_cast<std::uint8_t>(ticks--)}}, 0, at(0, kRingId)});
    return due_;
  }

 private:
  Cycle due_ = 0;
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Scribe>(shell);
}

}  // namespace nicasim::model
