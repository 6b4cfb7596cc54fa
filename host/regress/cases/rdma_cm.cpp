// rdma_cm, with this device as the client.
#include <rdma/rdma_cma.h>
#include <sys/wait.h>

#include "host/connect/factory.h"
#include "host/examples/verbs/requests.h"
#include "host/regress/cases/case.h"

namespace nicasim::regress {
namespace {

class RdmaCm : public Case {
 protected:
  void SetUp() override {
    if (target_.port().attributes.link_layer != IBV_LINK_LAYER_ETHERNET) {
      GTEST_SKIP() << "the port is not RoCE, so the peer's GID is no IP address";
    }
    if (!has_rdma_cm()) GTEST_SKIP() << "rdma_cm cannot be opened; is rdma_ucm loaded?";
  }

  static bool has_rdma_cm() {
    return connect::Owned<rdma_event_channel, rdma_destroy_event_channel>(
               rdma_create_event_channel()) != nullptr;
  }

  std::uint16_t listen(bool refuse = false) {
    return peer_.ask_for<std::uint16_t>(command::ListenWithCm{refuse});
  }

  std::unique_ptr<connect::QueuePair> dial(std::uint16_t port, const std::string& data = "") const {
    connect::Options options = target_.options();
    options.exchange = connect::Exchange::kRdmaCm;
    options.ack_timeout = QpSettings().ack_timeout;
    return connect::Factory(options).connect(connect::to_string(target_.peer_device().gid), port,
                                             [&](connect::QueuePair& /*qp*/) { return data; });
  }

  // The library's words for why connecting fails.
  std::string refusal(std::uint16_t port) const {
    try {
      dial(port);
    } catch (const std::system_error& error) {
      return error.what();
    }
    return "it connected";
  }

  void await_refusal() { EXPECT_THROW(peer_.ask(command::AwaitCmClient{}), std::system_error); }
};

TEST_F(RdmaCm, PrivateDataGoesBothWaysAndTheQpWorks) {
  const Bytes request = pattern(1, 56);
  const auto qp = dial(listen(), {request.begin(), request.end()});
  peer_.ask(command::AwaitCmClient{});
  observe("reply_length", std::to_string(qp->peer_data().size()));
  const connect::Buffer copy = qp->allocate(request.size());
  examples::post_send(
      *qp, examples::send_request(IBV_WR_RDMA_READ, connect::decode_token(qp->peer_data())), copy);
  qp->sends().wait(target_.options().timeout);
  EXPECT_TRUE(same({copy.bytes.begin(), copy.bytes.end()}, request));
}

TEST_F(RdmaCm, ADisconnectReachesThePeerAndFlushesReceives) {
  const auto qp = dial(listen());
  examples::post_receive(*qp, qp->allocate(8));
  auto finished = std::async(std::launch::async, [&] { qp->finish(target_.options().timeout); });
  peer_.ask(command::AwaitCmClient{true});
  finished.get();
  EXPECT_EQ(qp->receives().next(deadline()).status, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(RdmaCm, DestroyingTheIdDisconnectsThePeer) {
  auto qp = dial(listen());
  // A completed READ shows that the peer has seen the connection established.
  examples::post_send(
      *qp, examples::send_request(IBV_WR_RDMA_READ, connect::decode_token(qp->peer_data())),
      qp->allocate(1));
  qp->sends().wait(target_.options().timeout);
  qp.reset();
  EXPECT_NO_THROW(peer_.ask(command::AwaitCmClient{true}));
}

TEST_F(RdmaCm, ALoopbackAddressHasNoRoute) {
  rdma_cm_id* id = nullptr;
  ASSERT_EQ(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP), 0);
  const connect::Owned<rdma_cm_id, rdma_destroy_id> owner(id);
  sockaddr_in loopback{AF_INET, htons(7174), {htonl(INADDR_LOOPBACK)}};
  const int timeout = deadline().milliseconds_left();
  ASSERT_EQ(rdma_resolve_addr(id, nullptr, reinterpret_cast<sockaddr*>(&loopback), timeout), 0);
  observe("route", error_name(rdma_resolve_route(id, timeout) == 0 ? 0 : errno));
}

TEST_F(RdmaCm, AForkedChildCannotUseItsParentsChannel) {
  const connect::Owned<rdma_event_channel, rdma_destroy_event_channel> channel(
      rdma_create_event_channel());
  const pid_t child = ::fork();
  if (rdma_cm_id* id = nullptr; child == 0) {
    ::_exit(rdma_create_id(channel.get(), &id, nullptr, RDMA_PS_TCP) == 0 ? 0 : errno);
  }
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(error_name(WEXITSTATUS(status)), "EACCES");
}

TEST_F(RdmaCm, AServersRefusalAndAMissingListenerAreToldApart) {
  const std::uint16_t port = listen(true);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "program refused", refusal(port));
  await_refusal();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "nothing listens", refusal(port));
}

}  // namespace
}  // namespace nicasim::regress
