// Frames into the FPGA, which must treat each as the reference model does. The Verilated code has
// no coverage counters: those of the model, which makes the same decisions, guide the fuzzer.
#include "sim/core/frame.h"
#include "sim/kit/bench.h"
#include "tests/fuzz/fuzz.h"
#include "tests/hw/ikernels/coap/requests.h"

namespace nicasim::fuzz {
namespace {

using namespace kit;

// The first byte of an input chooses one.
const std::array<std::string, 6> kIkernels{"passthrough", "threshold", "echo",
                                           "cms",         "coap",      "memcached"};

// A step's kind is one of these, plus 1 for a frame from the host.
enum Kind : std::uint8_t { kFrame = 0, kPayload = 2, kKinds = 4 };

constexpr Instance kInstance{0, 0};
constexpr Endpoint kServer{0x02'00'00'00'00'01, 0xc0000201, kPort};
constexpr Endpoint kClient{0x02'00'00'00'00'02, 0xc0000202, kPort};

void set_up(Bench& bench) {
  constexpr unsigned kLogDramBytes = 16;
  constexpr unsigned kLogWordBytes = 6;
  constexpr unsigned kRing = 1;
  const hw::Ikernel& ikernel = bench.bridge.ikernels().at(0);
  bench.card.enable();
  bench.card.attach(kPort, kInstance);
  if (ikernel.dram_register) {
    bench.card.map_dram(kInstance, 0, kLogDramBytes);
    bench.card.write(Gateway::of(kInstance), *ikernel.dram_register, kLogDramBytes - kLogWordBytes);
  }
  if (ikernel.ring_register) {
    bench.card.open_ring(kInstance, kRing, 0xffff);
    bench.card.write(Gateway::of(kInstance), *ikernel.ring_register, kRing);
  }
}

Bytes frame_with(Direction direction, const Bytes& payload) {
  const bool inbound = direction == kToHost;
  return encode(Datagram{.source = inbound ? kClient : kServer,
                         .destination = inbound ? kServer : kClient,
                         .payload = payload});
}

Step memcached(std::uint8_t from_host, std::uint8_t id, const std::string& text) {
  return {static_cast<std::uint8_t>(kPayload + from_host),
          join(Buffer{0, id, 0, 0, 0, 1, 0, 0}, text)};
}

}  // namespace

void run(View input) {
  if (input.empty()) return;
  Bench bench({.ikernels = {kIkernels[input[0] % kIkernels.size()]}});
  set_up(bench);
  for (const Step& step : steps_of(input.subspan(1))) {
    const Direction direction = step.kind % 2 == 0 ? kToHost : kToNet;
    const Bytes frame =
        step.kind % kKinds < kPayload ? step.body : frame_with(direction, step.body);
    if (frame.size() < kMinFrameBytes) continue;
    bench.offer(direction, frame);
    bench.drain();
  }
  const testing::AssertionResult verdict = bench.matches_model();
  check(verdict, verdict.message());
}

std::vector<Buffer> seeds() {
  Traffic traffic(1);
  const Buffer frames = script_of({{kFrame, traffic.sound_frame(kPort, 70)},
                                   {kFrame + 1, traffic.sound_frame(kPort, 130)},
                                   {kFrame, traffic.flawed_frame(kPort, 64)},
                                   {kPayload, traffic.bytes(24)}});
  const std::string reset_key(32, '\0');
  const std::array<Buffer, kIkernels.size()> scripts{
      frames,
      frames,
      frames,
      frames,
      script_of({{kPayload, coap::request(coap::token(reset_key, R"({"exp":9,"sub":"a"})"))}}),
      script_of({memcached(0, 1, "get key\r\n"),
                 memcached(1, 1, "VALUE key 0 4\r\ndata\r\nEND\r\n"),
                 memcached(0, 2, "get key\r\n"), memcached(0, 3, "set key 0 0 1\r\nx\r\n"),
                 memcached(1, 3, "STORED\r\n")})};
  std::vector<Buffer> inputs;
  inputs.reserve(std::size(scripts));
  for (const Buffer& script : scripts) {
    inputs.push_back(join(static_cast<std::uint8_t>(inputs.size()), script));
  }
  return inputs;
}

}  // namespace nicasim::fuzz
