// The server offers a buffer. The client reads it, overwrites it, and then sends a message.
#include <iostream>

#include "host/examples/verbs/pattern.h"
#include "host/examples/verbs/peering.h"
#include "host/examples/verbs/requests.h"

namespace nicasim::examples {
namespace {

struct Settings {
  Peering peering;
  std::uint32_t size = 20'000;
  bool unchecked = false;
};

void fill(const connect::Buffer& buffer, Pattern kind) {
  const std::vector<std::uint8_t> bytes = pattern(kind, buffer.bytes.size());
  std::copy(bytes.begin(), bytes.end(), buffer.bytes.begin());
}

void serve(const Settings& settings) {
  connect::Buffer offered;
  connect::Buffer message;
  const auto qp = settings.peering.meet({}, [&](connect::QueuePair& fresh) {
    offered = fresh.allocate(settings.size);
    fill(offered, Pattern::kRead);
    message = fresh.allocate(settings.size, IBV_ACCESS_LOCAL_WRITE);
    post_receive(fresh, message);
    return offered.token();
  });
  const ibv_wc received = qp->receives().wait(settings.peering.timeout());
  qp->finish(settings.peering.timeout());
  if (!settings.unchecked) {
    verify(offered.bytes, Pattern::kWrite, "what the client wrote");
    verify(message.bytes, Pattern::kSend, "what the client sent");
  }
  std::cout << "server: received " << received.byte_len << " bytes\n";
}

void visit(const Settings& settings) {
  const auto qp = settings.peering.meet({}, connect::no_user_data);
  const connect::RemoteBuffer remote = connect::decode_token(qp->peer_data());
  const connect::Buffer local = qp->allocate(settings.size, IBV_ACCESS_LOCAL_WRITE);
  const auto perform = [&](ibv_wr_opcode opcode) {
    post_send(*qp, send_request(opcode, remote), local);
    qp->sends().wait(settings.peering.timeout());
  };
  perform(IBV_WR_RDMA_READ);
  if (!settings.unchecked) verify(local.bytes, Pattern::kRead, "what the server offered");
  fill(local, Pattern::kWrite);
  perform(IBV_WR_RDMA_WRITE);
  fill(local, Pattern::kSend);
  perform(IBV_WR_SEND);
  qp->finish(settings.peering.timeout());
  std::cout << "client: read, wrote and sent " << settings.size << " bytes\n";
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;

  Settings settings;
  const std::vector<Option> options = settings.peering.with({
      {"size,s", &settings.size, "bytes in each transfer; the same at both ends", 1, INT32_MAX},
      {"unchecked", &settings.unchecked, "the peer is another program, with data of its own"},
  });
  const char* const summary =
      "Reads and overwrites a remote buffer over RDMA, then sends a message.";
  return run_program(argc, argv, summary, options,
                     [&] { settings.peering.is_server() ? serve(settings) : visit(settings); });
}
