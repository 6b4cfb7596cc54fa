#include <chrono>
#include <iostream>

#include "host/examples/verbs/peering.h"
#include "host/examples/verbs/requests.h"

namespace nicasim::examples {
namespace {

// ib_write_bw spreads small messages over a page of the buffer, and its own is twice what it uses.
std::size_t buffer_size(std::size_t message_size) {
  return 2 * std::max<std::size_t>(message_size, 65536);
}

connect::Report run(connect::QueuePair& qp, const connect::Buffer& message,
                    std::uint32_t iterations, std::uint32_t depth, connect::Timeout timeout) {
  const ibv_send_wr write = send_request(IBV_WR_RDMA_WRITE, connect::decode_token(qp.peer_data()));
  const auto start = std::chrono::steady_clock::now();
  std::uint32_t posted = 0;
  for (std::uint32_t completed = 0; completed < iterations; ++completed) {
    for (; posted < iterations && posted - completed < depth; ++posted) {
      post_send(qp, write, message);
    }
    qp.sends().wait(timeout);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const double rate = iterations / elapsed.count();
  return {.message_size = message.bytes.size(),
          .iterations = iterations,
          .mean_mib_per_second = rate * static_cast<double>(message.bytes.size()) / (1 << 20),
          .million_messages_per_second = rate / 1e6};
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim;
  using namespace nicasim::examples;

  Peering peering;
  std::uint32_t size = 65536;
  std::uint32_t iterations = 5000;
  const std::vector<Option> options = peering.with({
      {"size,s", &size, "bytes in a message; the same at both ends", 1, INT32_MAX},
      {"iters,n", &iterations, "how many messages the client writes", 1},
  });
  const char* const summary =
      "Measures RDMA WRITE bandwidth, against itself or the stock ib_write_bw.";
  return run_program(argc, argv, summary, options, [&] {
    const connect::Options defaults;
    connect::Buffer buffer;
    const auto qp = peering.meet(defaults, [&](connect::QueuePair& fresh) {
      buffer = fresh.allocate(buffer_size(size));
      return buffer.token();
    });

    connect::Report report;
    if (peering.is_server()) {
      report = qp->finish(connect::kForever);
    } else {
      buffer.bytes = buffer.bytes.first(size);
      report = run(*qp, buffer, iterations, defaults.capacity.max_send_wr, peering.timeout());
      qp->finish(peering.timeout(), report);
    }
    if (report.iterations == 0) return;  // only perftest's full rounds tell the server
    std::cout << report.iterations << " messages of " << report.message_size << " bytes at "
              << report.mean_mib_per_second << " MiB/s\n";
  });
}
