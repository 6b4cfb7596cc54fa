#include <chrono>
#include <thread>

#include "host/examples/attached_socket.h"
#include "host/examples/datagram.h"
#include "host/examples/ikernel_registers.h"
#include "host/examples/peer.h"
#include "hw/registers.h"

namespace nicasim::examples {
namespace {

namespace reg = hw::pktgen;
using Clock = std::chrono::steady_clock;

constexpr std::uint32_t kMaxTemplateBytes = 2048;
constexpr std::chrono::milliseconds kCheckInterval{10};

struct Settings {
  std::string host;
  std::string interface = "eth0";
  std::uint32_t port = 1111;
  std::uint32_t count = 4000;
  std::uint32_t size = kValueEnd;
  std::uint32_t timeout = 30;
  std::string json;
};

void generate(const Settings& settings) {
  catch_stop_signals();
  const Owned<ikernel> pktgen = create_ikernel(settings.interface, reg::kDescription);
  write_register(pktgen.get(), reg::kBurstSize, settings.count - 1);
  const UniqueFd socket = attach_socket(pktgen.get(), 0);
  connect_to_peer(socket.get(), settings.host, settings.port);
  const std::vector<char> payload(settings.size);
  check(::send(socket.get(), payload.data(), payload.size(), 0) >= 0, "cannot send");

  // `remaining` would not do: it is also 0 before the datagram has reached the card.
  const auto deadline = Clock::now() + std::chrono::seconds(settings.timeout);
  while (!stop_requested()) {
    const std::uint32_t sent = read_register(pktgen.get(), reg::kSent);
    if (sent == settings.count) break;
    if (sent == 0 && Clock::now() > deadline) {
      throw std::runtime_error("the datagram did not reach the ikernel: is " + settings.host +
                               " up, behind " + settings.interface + ", and the MTU large enough?");
    }
    std::this_thread::sleep_for(kCheckInterval);
  }
  write_register(pktgen.get(), reg::kRemaining, 0);
  publish({{"sent", read_register(pktgen.get(), reg::kSent)}}, settings.json);
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;
  Settings settings;
  const std::vector<Option> options{
      {"HOST", &settings.host, "where they go"},
      {"interface,I", &settings.interface, "the interface in front of the card"},
      {"port,p", &settings.port, "the UDP port", 1, UINT16_MAX},
      {"count,c", &settings.count, "datagrams to send, unless SIGINT or SIGTERM comes first", 1},
      {"size,s", &settings.size, "bytes of payload in each", 0, kMaxTemplateBytes},
      {"timeout", &settings.timeout, "seconds to wait for the first to reach the card", 1},
      {"json", &settings.json, "also write the results to this file"},
  };
  const char* const summary =
      "Has the pktgen ikernel repeat a UDP datagram at the rate of the link.";
  return run_program(argc, argv, summary, options, [&] { generate(settings); });
}
