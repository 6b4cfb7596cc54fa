#include "hw/model.h"

#include "tests/hw/ikernels/burglar/order.h"

namespace nicasim::model {
namespace {

class Burglar final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    DramWord word{};
    std::copy_n(packet.payload.begin(), std::min(word.size(), packet.payload.size()), word.begin());
    const burglar::Order order = burglar::Order::from(word);
    packet.owner = order.owner;
    packet.ring = order.ring;

    std::optional<DramWord> answer;
    for (std::uint32_t request = 0; request <= order.repeats; ++request) {
      const std::uint32_t address = (order.address + request * order.stride) % (1U << 25);
      if (order.write == 0) {
        answer = shell.read_dram(order.owner, address);
      } else {
        const bool stored = shell.write_dram(order.owner, address, word, order.bytes);
        answer = stored ? std::optional(DramWord{}) : std::nullopt;
      }
    }
    packet.payload = answer ? Bytes(answer->begin(), answer->end()) : Bytes();
    shell.send(kToHost, packet);
  }
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Burglar>(shell);
}

}  // namespace nicasim::model
