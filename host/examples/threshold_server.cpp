// Has the threshold ikernel filter a port, and takes the survivors from a socket or a custom ring.
#include <linux/sock_diag.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <cstring>
#include <iostream>
#include <optional>

#include "host/examples/attached_socket.h"
#include "host/examples/datagram.h"
#include "hw/registers.h"

namespace nicasim::examples {
namespace {

namespace reg = hw::threshold;
using Clock = std::chrono::steady_clock;

// A register read is a round trip through the manager, so progress is checked only so often.
constexpr std::chrono::milliseconds kCheckInterval{20};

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

  void add(std::uint32_t big_endian_value) {
    ++count;
    sum += ntohl(big_endian_value);
  }
};

// Each message is one value, and lands in a word of its own.
class ValueRing {
 public:
  ValueRing(ikernel* sender, std::uint32_t size) : values_(size) {
    ring_.reset(custom_ring_create(sender, size));
    check(ring_ != nullptr, "cannot create a ring");
    region_.reset(custom_ring_reg_mr(ring_.get(), values_.data(), size * sizeof values_[0],
                                     IBV_ACCESS_LOCAL_WRITE));
    check(region_ != nullptr, "cannot register the ring's buffers");
    for (std::uint32_t index = 0; index < size; ++index) post(index, index + 1 == size);
  }

  int id() const { return custom_ring_handle(ring_.get()); }

  bool receive(Tally& tally) {
    std::array<ibv_wc, 256> completions;
    const int count = custom_ring_poll_cq(ring_.get(), completions.size(), completions.data());
    check(count >= 0, "cannot poll the ring");
    for (int i = 0; i < count; ++i) {
      const ibv_wc& completion = completions[i];
      if (completion.status != IBV_WC_SUCCESS) {
        throw std::runtime_error(std::string("a receive failed: ") +
                                 ibv_wc_status_str(completion.status));
      }
      tally.add(values_[completion.wr_id]);
      // Credits cost a round trip too, so they go back a quarter of the ring at a time.
      post(completion.wr_id, tally.count % (values_.size() / 4 + 1) == 0);
    }
    return count > 0;
  }

 private:
  void post(std::uint64_t index, bool update_credits) {
    ibv_sge buffer{reinterpret_cast<std::uintptr_t>(&values_[index]), sizeof values_[0],
                   region_->lkey};
    ibv_recv_wr request{.wr_id = index, .sg_list = &buffer, .num_sge = 1};
    ibv_recv_wr* rejected = nullptr;
    check(custom_ring_post_recv_attr(ring_.get(), &request, &rejected, 1, update_credits) == 0,
          "cannot post a receive");
  }

  std::vector<std::uint32_t> values_;
  Owned<custom_ring> ring_{nullptr, custom_ring_destroy};
  Owned<ibv_mr> region_{nullptr, ibv_dereg_mr};
};

class Server {
 public:
  explicit Server(const Settings& settings)
      : filter_(create_ikernel(settings.interface, reg::kDescription)) {
    write(reg::kThreshold, settings.threshold);
    if (settings.ring) write(reg::kRingId, ring_.emplace(filter_.get(), settings.ring_size).id());
    socket_ = attach_socket(filter_.get(), settings.port);
  }

  // Takes what has arrived, and says whether there was anything.
  bool receive() { return ring_ ? ring_->receive(tally_) : receive_datagram(); }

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
    std::uint32_t value = 0;
    std::memcpy(&value, &start[kValueOffset], sizeof value);
    tally_.add(value);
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

  std::uint32_t read(int address) {
    int value = 0;
    check(ik_read(filter_.get(), address, &value) == 0, "cannot read a register");
    return value;
  }

  void write(int address, std::uint32_t value) {
    check(ik_write(filter_.get(), address, static_cast<int>(value)) == 0,
          "cannot write a register");
  }

  Owned<ikernel> filter_;
  std::optional<ValueRing> ring_;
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
  return run_program(argc, argv, options, [&] { serve(settings); });
}
