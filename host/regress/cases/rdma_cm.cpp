// rdma_cm, with this device as the client.
#include <rdma/rdma_cma.h>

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

TEST_F(RdmaCm, AServersRefusalAndAMissingListenerAreToldApart) {
  const std::uint16_t port = listen(true);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "program refused", refusal(port));
  await_refusal();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "nothing listens", refusal(port));
}

}  // namespace
}  // namespace nicasim::regress
