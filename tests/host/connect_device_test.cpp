// The factory on a device, with both ends in this process. The peer's name is the device's GID.
#include <gtest/gtest.h>

#include <filesystem>
#include <future>

#include "host/connect/factory.h"
#include "host/examples/verbs/requests.h"
#include "tests/host/failure.h"

namespace nicasim::connect {
namespace {

using examples::post_receive;
using examples::post_send;
using examples::send_request;

constexpr Timeout kPatience = std::chrono::minutes(1);

std::string own_name() {
  return to_string(
      best_for(Devices({}).candidates(), SocketAddress::wildcard(AF_INET, 0)).entry.gid);
}

Prepare saying(const UserData& data) {
  return [data](QueuePair& /*qp*/) { return data; };
}

std::ptrdiff_t open_files() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

std::string name_of(const testing::TestParamInfo<Exchange>& exchange) {
  constexpr std::array kNames{"Perftest", "PerftestBare", "Infinity", "RdmaCm"};
  return kNames.at(static_cast<std::size_t>(exchange.param));
}

class EachExchange : public testing::TestWithParam<Exchange> {
 protected:
  std::future<std::unique_ptr<QueuePair>> accept(const Prepare& prepare = no_user_data) {
    return std::async(std::launch::async,
                      [this, prepare] { return listener_->accept(prepare, kPatience); });
  }

  std::unique_ptr<QueuePair> dial(const Prepare& prepare = no_user_data) {
    return factory_->connect(own_name(), listener_->port(), prepare);
  }

  void swap_a_message_and_finish() {
    Buffer inbox;
    auto accepted = accept([&](QueuePair& qp) {
      post_receive(qp, inbox = qp.allocate(8));
      return UserData();
    });
    const auto client = dial();
    const auto server = accepted.get();
    const Buffer message = client->allocate(8);
    message.bytes[7] = 42;
    post_send(*client, send_request(IBV_WR_SEND), message);
    client->sends().wait(kPatience);
    server->receives().wait(kPatience);
    ASSERT_EQ(inbox.bytes[7], 42);
    auto finished = std::async(std::launch::async, [&] { server->finish(kPatience); });
    client->finish(kPatience);
    finished.get();
  }

  Options options_{.exchange = GetParam(), .timeout = kPatience};
  std::optional<Factory> factory_{options_};
  std::unique_ptr<Listener> listener_ = factory_->listen(0);
};

TEST_P(EachExchange, BothEndsReachTheOthersBufferAfterTheFactoryHasGone) {
  std::array<Buffer, 2> buffers;
  const auto offer = [](Buffer& buffer) {
    return [&buffer](QueuePair& qp) { return (buffer = qp.allocate(8)).token(); };
  };
  auto accepted = accept(offer(buffers[0]));
  const auto client = dial(offer(buffers[1]));
  const auto server = accepted.get();
  listener_.reset();
  factory_.reset();

  buffers[0].bytes[0] = 1;
  post_send(*client, send_request(IBV_WR_RDMA_READ, decode_token(client->peer_data())), buffers[1]);
  client->sends().wait(kPatience);
  EXPECT_EQ(buffers[1].bytes[0]++, 1);
  post_send(*server, send_request(IBV_WR_RDMA_READ, decode_token(server->peer_data())), buffers[0]);
  server->sends().wait(kPatience);
  EXPECT_EQ(buffers[0].bytes[0], 2);
}

TEST_P(EachExchange, ConnectionsLeaveNoDescriptorBehind) {
  swap_a_message_and_finish();  // librdmacm opens the device once, and keeps it
  const std::ptrdiff_t before = open_files();
  for (int count = 0; count < 20; ++count) swap_a_message_and_finish();
  EXPECT_EQ(open_files(), before);
}

TEST_P(EachExchange, AServerMayRefuseOneClientAndTakeTheNext) {
  auto refused = accept([](QueuePair& /*qp*/) -> UserData { fail(EACCES, "not you"); });
  EXPECT_TRUE(fails(GetParam() == Exchange::kRdmaCm ? ECONNREFUSED : ECONNRESET, "peer's",
                    [&] { dial(); }));
  EXPECT_TRUE(fails(EACCES, "not you", [&] { refused.get(); }));
  swap_a_message_and_finish();
}

TEST_P(EachExchange, OversizedUserDataIsRefused) {
  EXPECT_TRUE(fails(EMSGSIZE, "user data", [&] {
    // The full rounds need a server before they come to the user data.
    auto accepted = GetParam() == Exchange::kPerftest ? accept() : decltype(accept())();
    dial(saying(UserData(1024, 'x')));
  }));
}

TEST_P(EachExchange, WithoutAListenerTheClientIsRefused) {
  const std::uint16_t port = listener_->port();
  listener_.reset();
  EXPECT_TRUE(fails(ECONNREFUSED, "port " + std::to_string(port),
                    [&] { factory_->connect(own_name(), port); }));
}

TEST_P(EachExchange, EveryWaitHasALimit) {
  EXPECT_TRUE(fails(ETIMEDOUT, "a client", [&] { listener_->accept(no_user_data, Timeout(1)); }));

  auto accepted = accept();
  const auto client = dial();
  const auto server = accepted.get();
  EXPECT_TRUE(fails(ETIMEDOUT, "receive completion", [&] { server->receives().wait(Timeout(1)); }));
  EXPECT_TRUE(fails(ETIMEDOUT, "waiting for", [&] { server->finish(Timeout(1)); }));

  options_.timeout = Timeout(50);  // nobody accepts
  EXPECT_TRUE(
      fails(ETIMEDOUT, "", [&] { Factory(options_).connect(own_name(), listener_->port()); }));
}

INSTANTIATE_TEST_SUITE_P(Connect, EachExchange,
                         testing::Values(Exchange::kPerftest, Exchange::kPerftestBare,
                                         Exchange::kInfinity, Exchange::kRdmaCm),
                         name_of);

class FreeUserData : public EachExchange {};

TEST_P(FreeUserData, TheLargestArrivesWhole) {
  const bool cm = GetParam() == Exchange::kRdmaCm;
  const UserData request = UserData(cm ? 55 : 1022, '\0') + 'c';
  const UserData reply = UserData(cm ? 195 : 1022, '\xff') + 's';
  auto accepted = accept([&](QueuePair& qp) {
    EXPECT_EQ(qp.peer_data(), request);
    return UserData(reply);
  });
  EXPECT_EQ(dial(saying(request))->peer_data(), reply);
  accepted.get();
  EXPECT_TRUE(fails(EMSGSIZE, "carries " + std::to_string(request.size()),
                    [&] { dial(saying(request + 'x')); }));
}

INSTANTIATE_TEST_SUITE_P(Connect, FreeUserData,
                         testing::Values(Exchange::kInfinity, Exchange::kRdmaCm), name_of);

TEST(Connect, ALoopbackIsItsOwnPeer) {
  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC}) {
    const auto qp = Factory({.type = type}).loopback(saying("mine"));
    EXPECT_EQ(qp->peer_data(), "mine");
    const Buffer from = qp->allocate(5000);
    const Buffer to = qp->allocate(5000);
    from.bytes.back() = 9;
    post_receive(*qp, to);
    post_send(*qp, send_request(IBV_WR_SEND), from);
    EXPECT_EQ(qp->receives().wait(kPatience).byte_len, 5000U);
    EXPECT_EQ(to.bytes.back(), 9);
  }
}

TEST(Connect, AFailedCompletionIsNamed) {
  const auto qp = Factory().loopback();
  Buffer unregistered = qp->allocate(8);
  ++unregistered.lkey;
  post_send(*qp, send_request(IBV_WR_SEND), unregistered);
  EXPECT_TRUE(fails(EIO, "send request 0 failed (local ", [&] { qp->sends().wait(kPatience); }));
}

TEST(Connect, ImpossibleOptionsAreNamed) {
  const auto refuses = [](int error, const std::string& text, const Options& options) {
    return fails(error, text, [&] { Factory(options).loopback(); });
  };
  EXPECT_TRUE(refuses(ENODEV, "no RDMA device absent0", {.device = "absent0"}));
  EXPECT_TRUE(refuses(ENODEV, "no interface absent0", {.interface = "absent0"}));
  EXPECT_TRUE(refuses(EADDRNOTAVAIL, "GID of lo", {.interface = "lo"}));
  EXPECT_TRUE(refuses(EADDRNOTAVAIL, "GID 255", {.gid_index = 255}));
  EXPECT_TRUE(refuses(EADDRNOTAVAIL, "port 9", {.port = 9}));
  EXPECT_TRUE(refuses(EINVAL, "RC or UC", {.type = IBV_QPT_UD}));
  EXPECT_TRUE(refuses(EINVAL, "retry count", {.retries = 8}));
  EXPECT_TRUE(refuses(EINVAL, "capacity", {.capacity = {1, 1, 100'000, 1}}));
}

}  // namespace
}  // namespace nicasim::connect
