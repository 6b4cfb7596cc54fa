#include <linux/sock_diag.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <cstring>
#include <iostream>
#include <optional>

#include "host/examples/attached_socket.h"
#include "host/examples/datagram.h"
#include "host/examples/ikernel_registers.h"
#include "host/examples/message_ring.h"
#include "hw/registers.h"

namespace nicasim::examples {
namespace {

namespace reg = hw::threshold;
using Clock = std::chrono::steady_clock;

// A register read is a round trip through the manager, so progress is checked only so often.
constexpr std::chrono::milliseconds kCheckInterval{20};
constexpr std::uint32_t kValueBytes = kValueEnd - kValueOffset;

struct Settings {
  std::string interface = "eth0";
  std::uint32_t port = 1111;
  std::uint32_t threshold = 0;
  bool ring = false;
  std::uint32_t ring_size = MAX_CR_SIZE;
  std::uint32_t count = 0;
  std::string json;
};

struct Tally {
  std::uint64_t count = 0;
  std::uint64_t sum = 0;

  void add(const void* big_endian) {
    std::uint32_t value = 0;
    std::memcpy(&value, big_endian, sizeof value);
    ++count;
    sum += ntohl(value);
  }
};

class Server {
 public:
  explicit Server(const Settings& settings)
      : filter_(create_ikernel(settings.interface, reg::kDescription)) {
    write(reg::kThreshold, settings.threshold);
    if (settings.ring) {
      write(reg::kRingId, ring_.emplace(filter_.get(), settings.ring_size, kValueBytes).id());
    }
    socket_ = attach_socket(filter_.get(), settings.port);
  }

  // Takes what has arrived, and says whether there was anything.
  bool receive() {
    if (!ring_) return receive_datagram();
    return ring_->receive([&](MessageRing::Message value) { tally_.add(value.data()); });
  }

  // Whether the ikernel has seen `count` datagrams, and all that it let through are accounted for.
  bool has_served(std::uint32_t count) {
    // In this order, a datagram that is dropped between the reads cannot stand in for a survivor.
    const std::uint32_t filtered = dropped();
    const std::uint32_t seen = read(reg::kCount);
    return seen >= count && tally_.count + socket_drops() + filtered >= seen;
  }

  // Detaches the socket, so that the counts stand still, and takes what had arrived.
  void finish() {
    check(ik_detach(socket_.get(), filter_.get()) == 0, "cannot detach the socket");
    const std::uint32_t passed = read(reg::kCount) - dropped();
    while (tally_.count < passed && receive()) {
    }
  }

  Report report() {
    return {{"received", tally_.count},
            {"received_sum", tally_.sum},
            {"socket_drops", socket_drops()},
            {"seen", read(reg::kCount)},
            {"sum", std::uint64_t{read(reg::kSumHigh)} << 32 | read(reg::kSumLow)},
            {"min", read(reg::kMin)},
            {"max", read(reg::kMax)},
            {"below_threshold", read(reg::kDropped)},
            {"backpressure_drops", read(reg::kDroppedBackpressure)}};
  }

 private:
  bool receive_datagram() {
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (::poll(&readable, 1, kCheckInterval.count()) <= 0) return false;
    std::array<char, kValueEnd> start{};  // as in the ikernel, missing bytes count as 0
    check(::recv(socket_.get(), start.data(), start.size(), 0) >= 0, "cannot receive");
    tally_.add(&start[kValueOffset]);
    return true;
  }

  std::uint32_t dropped() { return read(reg::kDropped) + read(reg::kDroppedBackpressure); }

  std::uint32_t socket_drops() const {
    std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
    socklen_t size = sizeof memory;
    check(::getsockopt(socket_.get(), SOL_SOCKET, SO_MEMINFO, memory.data(), &size) == 0,
          "cannot read the socket's drop count");
    return memory[SK_MEMINFO_DROPS];
  }

  std::uint32_t read(std::uint32_t address) { return read_register(filter_.get(), address); }
  void write(std::uint32_t address, std::uint32_t value) {
    write_register(filter_.get(), address, value);
  }

  Owned<ikernel> filter_;
  std::optional<MessageRing> ring_;
  UniqueFd socket_;
  Tally tally_;
};

void serve(const Settings& settings) {
  catch_stop_signals();
  Server server(settings);
  std::cout << "ready" << std::endl;

  for (auto next_check = Clock::now(); !stop_requested();) {
    if (server.receive() || settings.count == 0 || Clock::now() < next_check) continue;
    if (server.has_served(settings.count)) break;
    next_check = Clock::now() + kCheckInterval;
  }
  server.finish();
  publish(server.report(), settings.json);
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;
  Settings settings;
  const std::vector<Option> options{
      {"interface,I", &settings.interface, "the interface in front of the card"},
      {"port,p", &settings.port, "the UDP port", 1, UINT16_MAX},
      {"threshold,v", &settings.threshold, "the least value that passes"},
      {"ring,c", &settings.ring, "receive on a custom ring instead of the socket"},
      {"ring-size", &settings.ring_size, "its receive buffers", 1, MAX_CR_SIZE},
      {"count", &settings.count, "end after this many datagrams; with 0, on SIGINT or SIGTERM"},
      {"json", &settings.json, "also write the results to this file"},
  };
  const char* const summary =
      "Takes the values that pass the threshold ikernel from a socket or a ring.";
  return run_program(argc, argv, summary, options, [&] { serve(settings); });
}
