// Plays one end of a stock perftest program: perftest_peer PROGRAM [--peer HOST].
// Each end of it moves kIterations messages of kSize bytes.
#include <sched.h>

#include <atomic>

#include "host/examples/verbs/peering.h"
#include "host/examples/verbs/requests.h"

namespace nicasim::examples {
namespace {

constexpr std::uint32_t kSize = 64;
constexpr std::uint32_t kIterations = 10;

class Player {
 public:
  Player(const Peering& peering, const connect::Options& options) : timeout_(peering.timeout()) {
    qp_ = peering.meet(options, [this](connect::QueuePair& qp) {
      inbox_ = qp.allocate(1 << 17);
      outbox_ = qp.allocate(kSize);
      for (std::uint32_t count = 0; count < kIterations; ++count) post_receive(qp, inbox_);
      return inbox_.token();
    });
  }

  void perform(ibv_wr_opcode opcode) {
    post_send(*qp_, send_request(opcode, connect::decode_token(qp_->peer_data())), outbox_);
    qp_->sends().wait(timeout_);
  }

  void receive() { qp_->receives().wait(timeout_); }

  // In ib_write_lat, a message's last byte is its number.
  void write_numbered(std::uint8_t number) {
    outbox_.bytes.back() = number;
    perform(IBV_WR_RDMA_WRITE);
  }

  void await_numbered(std::uint8_t number) const {
    while (std::atomic_ref(inbox_.bytes[kSize - 1]) != number) ::sched_yield();
  }

  void finish() { qp_->finish(timeout_, {kSize, kIterations}); }

 private:
  connect::Timeout timeout_;
  connect::Buffer inbox_;
  connect::Buffer outbox_;
  std::unique_ptr<connect::QueuePair> qp_;
};

connect::PerftestProgram rounds_of(const std::string& program) {
  if (program.starts_with("ib_send_")) return connect::PerftestProgram::kSend;
  if (program.ends_with("_bw")) return connect::PerftestProgram::kRdmaBandwidth;
  return program == "ib_write_lat" ? connect::PerftestProgram::kWriteLatency
                                   : connect::PerftestProgram::kReadLatency;
}

void take_turn(Player& player, const std::string& program, bool is_server, std::uint8_t number) {
  if (program == "ib_write_lat") {
    if (is_server) player.write_numbered(number);
    player.await_numbered(number);
    if (!is_server) player.write_numbered(number);
  } else if (program.starts_with("ib_send_")) {
    const bool both_ways = program == "ib_send_lat";
    if (is_server) player.receive();
    if (!is_server || both_ways) player.perform(IBV_WR_SEND);
    if (!is_server && both_ways) player.receive();
  } else if (!is_server) {
    player.perform(program == "ib_write_bw" ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ);
  }
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;

  Peering peering;
  std::string program;
  bool unreliable = false;
  const std::vector<Option> options = peering.with({
      {"PROGRAM", &program, "the stock program at the other end"},
      {"uc", &unreliable, "it runs with -c UC"},
  });
  const char* const summary = "Plays the other end of a stock perftest program.";
  return run_program(argc, argv, summary, options, [&] {
    Player player(peering, {.perftest_program = rounds_of(program),
                            .type = unreliable ? IBV_QPT_UC : IBV_QPT_RC});
    for (std::uint32_t number = 1; number <= kIterations; ++number) {
      take_turn(player, program, peering.is_server(), number);
    }
    player.finish();
  });
}
