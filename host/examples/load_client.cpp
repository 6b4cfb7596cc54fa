#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <random>
#include <stdexcept>
#include <thread>

#include "driver/base/unique_fd.h"
#include "driver/base/wait.h"
#include "host/examples/datagram.h"
#include "host/examples/peer.h"
#include "host/examples/program.h"

namespace nicasim::examples {
namespace {

using Datagram = std::vector<std::uint8_t>;

constexpr std::uint32_t kMaxUdpPayload = 65507;

struct Settings {
  std::string host;
  std::uint32_t port = 1111;
  std::uint32_t count = 1000;
  std::uint32_t size = kValueEnd;
  std::uint32_t range = 1000;
  std::uint32_t seed = 1;
  std::uint32_t threshold = 0;
  std::uint32_t rate = 0;
  bool echo = false;
  std::uint32_t window = 16;
  std::uint32_t timeout = 30;
  std::string json;
};

struct Sent {
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  std::uint32_t min = UINT32_MAX;
  std::uint32_t max = 0;
  std::uint64_t passing = 0;
  std::uint64_t passing_sum = 0;

  void add(std::uint32_t value, std::uint32_t threshold) {
    ++count;
    sum += value;
    min = std::min(min, value);
    max = std::max(max, value);
    if (value < threshold) return;
    ++passing;
    passing_sum += value;
  }
};

UniqueFd connect_to(const std::string& host, std::uint32_t port) {
  // With a small buffer, send blocks before the kernel's queue for an unresolved neighbour drops.
  const int size = 32 << 10;
  UniqueFd socket(::socket(AF_INET, SOCK_DGRAM, 0));
  check(socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &size, sizeof size) == 0,
        "cannot open a socket");
  connect_to_peer(socket.get(), host, port);
  return socket;
}

Datagram make_datagram(std::uint32_t size, std::uint32_t number, std::uint32_t value) {
  Datagram datagram(size);
  const auto put = [&](std::size_t offset, std::uint32_t word) {
    const std::uint32_t big_endian = htonl(word);
    std::memcpy(&datagram[offset], &big_endian, sizeof big_endian);
  };
  put(4, number);  // the low half of sockperf's sequence number
  put(kValueOffset, value);
  return datagram;
}

// Datagrams that are still to come back, in order.
class Echoes {
 public:
  Echoes(int socket, std::chrono::seconds timeout) : socket_(socket), timeout_(timeout) {}

  std::uint64_t received() const { return received_; }
  void expect(Datagram datagram) { awaited_.push_back(std::move(datagram)); }

  void wait_until_at_most(std::size_t outstanding) {
    for (; awaited_.size() > outstanding; awaited_.pop_front(), ++received_) {
      if (!wait_until_ready(socket_, POLLIN, timeout_)) fail("got no answer");
      Datagram answer(awaited_.front().size() + 1);
      const ssize_t size = ::recv(socket_, answer.data(), answer.size(), 0);
      check(size >= 0, "cannot receive");
      answer.resize(size);
      if (answer != awaited_.front()) fail("got an answer that differs from it");
    }
  }

 private:
  [[noreturn]] void fail(const char* problem) const {
    throw std::runtime_error("datagram " + std::to_string(received_) + " " + problem);
  }

  int socket_;
  std::chrono::seconds timeout_;
  std::deque<Datagram> awaited_;
  std::uint64_t received_ = 0;
};

void send_load(const Settings& settings) {
  const UniqueFd socket = connect_to(settings.host, settings.port);
  Echoes echoes(socket.get(), std::chrono::seconds(settings.timeout));
  std::mt19937 random(settings.seed);
  Sent sent;

  const auto start = std::chrono::steady_clock::now();
  for (std::uint32_t number = 0; number < settings.count; ++number) {
    if (settings.rate != 0) {
      std::this_thread::sleep_until(start + std::chrono::duration<double>(number) / settings.rate);
    }
    echoes.wait_until_at_most(settings.window - 1);
    const std::uint32_t value = random() % settings.range;
    Datagram datagram = make_datagram(settings.size, number, value);
    check(::send(socket.get(), datagram.data(), datagram.size(), 0) >= 0, "cannot send");
    sent.add(value, settings.threshold);
    if (settings.echo) echoes.expect(std::move(datagram));
  }
  echoes.wait_until_at_most(0);

  Report report{{"sent", sent.count}, {"sum", sent.sum},         {"min", sent.min},
                {"max", sent.max},    {"passing", sent.passing}, {"passing_sum", sent.passing_sum}};
  if (settings.echo) report.emplace_back("echoed", echoes.received());
  publish(report, settings.json);
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;
  Settings settings;
  const std::vector<Option> options{
      {"HOST", &settings.host, "where they go"},
      {"port,p", &settings.port, "the UDP port", 1, UINT16_MAX},
      {"count,c", &settings.count, "datagrams to send"},
      {"size,s", &settings.size, "bytes of payload in each", kValueEnd, kMaxUdpPayload},
      {"range,r", &settings.range, "values are below this", 1},
      {"seed", &settings.seed, "of the values"},
      {"threshold", &settings.threshold, "count the values that reach this as passing"},
      {"rate", &settings.rate, "datagrams a second; 0 for no limit"},
      {"echo", &settings.echo, "expect each datagram back, unchanged and in order"},
      {"window", &settings.window, "with --echo, the most that may be outstanding", 1},
      {"timeout", &settings.timeout, "with --echo, seconds to wait for an answer", 1},
      {"json", &settings.json, "also write the results to this file"},
  };
  const char* const summary = "Sends numbered UDP datagrams with seeded random values.";
  return run_program(argc, argv, summary, options, [&] { send_load(settings); });
}
