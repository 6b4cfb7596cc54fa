// Neither a program nor a peer can make a host keep more than its limits.
#include "tests/sim/cm/rig.h"

namespace nicasim::cm::test {
namespace {

TEST(CmLimits, IdentifiersAreRefusedToProgramsAndToPeers) {
  Network network({.identifiers = 1});
  Program server(network, 0);
  Program client(network, 1);
  const std::uint32_t listener = server.listen_at(ip("0.0.0.0", kServicePort));
  EXPECT_EQ(server.call(RDMA_USER_CM_CMD_CREATE_ID, rdma_ucm_create_id{.ps = RDMA_PS_TCP}), ENOMEM);

  client.dial(ip("192.0.2.1", kServicePort), offering(17));
  EXPECT_TRUE(server.has_no_event());
  EXPECT_EQ(network.counter(0, "drops.backlog_full"), 1U);

  server.destroy(listener);
  EXPECT_NE(server.create(), 0U);
}

TEST(CmLimits, AFloodOfRequestsIsDroppedUntilTheRejectedOnesHaveLingered) {
  Network network({.exchanges = 3});
  for (std::uint32_t id = 1; id <= 10; ++id) {
    network.inject(0, "192.0.2.9", encode({.sender_id = id, .body = Request{.mtu = IBV_MTU_1024}}));
  }
  EXPECT_EQ(network.counter(0, "in_time_wait"), 3U);
  EXPECT_EQ(network.counter(0, "drops.table_full"), 7U);

  Program program(network, 0);
  const std::uint32_t id = program.route_to(ip("192.0.2.2", kServicePort));
  EXPECT_EQ(program.connect(id, offering(17)), ENOMEM);
  network.run(kLongEnough);
  EXPECT_EQ(program.connect(id, offering(17)), 0);
}

TEST(CmLimits, AProgramThatTakesNoEventsCanCauseNoMore) {
  Network network({.events = 2});
  Program program(network, 0);
  const std::uint32_t id = program.create();
  const SocketAddress nobody = ip("192.0.2.77", kServicePort);
  EXPECT_EQ(program.resolve(id, nobody), 0);
  EXPECT_EQ(program.resolve(id, nobody), 0);
  EXPECT_EQ(program.resolve(id, nobody), ENOMEM);
  EXPECT_EQ(program.call(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{}), 0);
  EXPECT_EQ(program.resolve(id, nobody), 0);
}

TEST(CmLimits, MembershipsAreCounted) {
  Network network({.memberships = 1});
  Program program(network, 0);
  rdma_ucm_join_mcast join{.id = program.create(RDMA_PS_UDP)};
  join.addr_size = ip("224.0.0.9").store(&join.addr);
  ASSERT_EQ(program.bind(join.id, ip("192.0.2.1")), 0);
  EXPECT_EQ(program.call(RDMA_USER_CM_CMD_JOIN_MCAST, join), 0);
  EXPECT_EQ(program.call(RDMA_USER_CM_CMD_JOIN_MCAST, join), ENOMEM);
}

}  // namespace
}  // namespace nicasim::cm::test
