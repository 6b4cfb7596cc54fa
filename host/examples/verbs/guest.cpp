// Either end of nica-read-write-send, played by a guest whose pages are shuffled. Its buffers and
// its work requests are all in its own memory.
#include <iostream>
#include <optional>

#include "host/examples/verbs/pattern.h"
#include "host/examples/verbs/peering.h"
#include "host/examples/verbs/requests.h"
#include "host/examples/verbs/shuffled_memory.h"
#include "host/guest/queues.h"

namespace nicasim::examples {
namespace {

// One request, its SGE, and two buffers that do not start on a page.
constexpr guest::Address kRequest = ShuffledMemory::kStart;
constexpr guest::Address kSge = kRequest + sizeof(ibv_send_wr);
constexpr guest::Address kBuffers = kSge + sizeof(ibv_sge);

class Guest {
 public:
  Guest(const Peering& peering, std::uint32_t size, ShuffledMemory::Backing backing)
      : peering_(peering), size_(size), memory_(kBuffers - kRequest + 2UL * size, backing) {
    if (backing == ShuffledMemory::Backing::kPrivate) {
      // Each page of a transfer then needs an SGE.
      options_.capacity.max_send_sge = options_.capacity.max_recv_sge =
          size / memory_.table().page_size() + 2;
    }
  }

  void serve() {
    const guest::Address message = kBuffers + size_;
    qp_ = peering_.meet(options_, [&](connect::QueuePair& fresh) {
      enter(fresh, connect::kFullAccess);
      memory_.write(kBuffers, pattern(Pattern::kRead, size_));
      place(ibv_recv_wr{}, message);
      require(queues_->post_recv(kRequest));
      return connect::encode_token({kBuffers, size_, keys_.rkey});
    });
    const ibv_wc received = qp_->receives().wait(peering_.timeout());
    qp_->finish(peering_.timeout());
    verify(memory_.read(kBuffers, size_), Pattern::kWrite, "what the client wrote");
    verify(memory_.read(message, size_), Pattern::kSend, "what the client sent");
    std::cout << "guest: received " << received.byte_len << " bytes\n";
  }

  void visit() {
    qp_ = peering_.meet(options_, connect::no_user_data);
    enter(*qp_, IBV_ACCESS_LOCAL_WRITE);
    perform(IBV_WR_RDMA_READ);
    verify(memory_.read(kBuffers, size_), Pattern::kRead, "what the server offered");
    memory_.write(kBuffers, pattern(Pattern::kWrite, size_));
    perform(IBV_WR_RDMA_WRITE);
    memory_.write(kBuffers, pattern(Pattern::kSend, size_));
    perform(IBV_WR_SEND);
    qp_->finish(peering_.timeout());
    std::cout << "guest: read, wrote and sent " << size_ << " bytes\n";
  }

 private:
  static void require(const guest::PostResult& result) {
    if (result.error != 0) throw std::runtime_error(result.cause);
  }

  void enter(connect::QueuePair& qp, unsigned access) {
    auto& domain = qp.own<guest::Domain>(qp.pd(), memory_.table());
    queues_.emplace(domain, qp.get());
    keys_ = domain.register_range(kBuffers, 2UL * size_, access);
  }

  // What the guest's own verbs library would do before it calls the host.
  template <typename Request>
  void place(Request request, guest::Address buffer) {
    request.sg_list = guest_pointer<ibv_sge>(kSge);
    request.num_sge = 1;
    memory_.table().store(kSge, ibv_sge{buffer, size_, keys_.lkey});
    memory_.table().store(kRequest, request);
  }

  void perform(ibv_wr_opcode opcode) {
    place(send_request(opcode, connect::decode_token(qp_->peer_data())), kBuffers);
    require(queues_->post_send(kRequest));
    qp_->sends().wait(peering_.timeout());
  }

  const Peering& peering_;
  std::uint32_t size_;
  connect::Options options_;
  ShuffledMemory memory_;
  std::unique_ptr<connect::QueuePair> qp_;
  std::optional<guest::QueuePair> queues_;
  guest::RegionKeys keys_{};
};

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;

  Peering peering;
  std::uint32_t size = 20'000;
  bool is_private = false;
  const std::vector<Option> options = peering.with({
      {"size,s", &size, "bytes in each transfer; the same at both ends", 1, INT32_MAX},
      {"private", &is_private, "use private pages, so that SGEs are split; only for a client"},
  });
  const char* const summary =
      "Plays either end of nica-read-write-send as a guest with shuffled pages.";
  return run_program(argc, argv, summary, options, [&] {
    using Backing = ShuffledMemory::Backing;
    Guest guest(peering, size, is_private ? Backing::kPrivate : Backing::kShared);
    peering.is_server() ? guest.serve() : guest.visit();
  });
}
