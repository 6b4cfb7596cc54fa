#include "driver/base/netlink.h"

#include <gtest/gtest.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <cerrno>
#include <limits>
#include <stdexcept>
#include <vector>

namespace nicasim::netlink {
namespace {

Request get_link(int index) {
  return Request(RTM_GETLINK).header(ifinfomsg{.ifi_index = index});
}

TEST(Netlink, TheKernelDescribesTheLoopbackInterface) {
  const int index = static_cast<int>(::if_nametoindex("lo"));
  std::vector<std::string> names;
  const int error = send(NETLINK_ROUTE, get_link(index), [&](const Reply& reply) {
    EXPECT_EQ(reply.header<ifinfomsg>().ifi_index, index);
    names.push_back(reply.attributes_after<ifinfomsg>().text(IFLA_IFNAME));
  });
  EXPECT_EQ(error, 0);
  EXPECT_EQ(names, std::vector<std::string>{"lo"});
}

TEST(Netlink, ARefusalGivesItsErrnoAndLeavesTheSocketUsable) {
  Socket socket(NETLINK_ROUTE);
  EXPECT_EQ(socket.send(get_link(std::numeric_limits<int>::max())), ENODEV);
  EXPECT_EQ(socket.send(get_link(static_cast<int>(::if_nametoindex("lo")))), 0);
}

TEST(Netlink, AttributesAreFoundByTypeAndSize) {
  Request request(0);
  request.attribute(1, std::uint32_t{7}).nested(2, [](Request& inner) {
    inner.attribute(1, std::uint16_t{9});
  });
  const Bytes whole(reinterpret_cast<const std::uint8_t*>(&request.message()),
                    request.message().nlmsg_len);
  const Attributes attributes(whole.subspan(sizeof(nlmsghdr)));
  EXPECT_EQ(attributes.number(1), 7U);
  EXPECT_EQ(attributes.nested(2).number<std::uint16_t>(1), 9);
  EXPECT_EQ(attributes.nested(2).number<std::uint32_t>(1), std::nullopt);
  EXPECT_EQ(attributes.nested(3).number(1), std::nullopt);
}

TEST(Netlink, ARequestCannotOverrunItsBuffer) {
  EXPECT_THROW(Request(0).bytes(1, std::vector<std::uint8_t>(300)), std::length_error);
}

}  // namespace
}  // namespace nicasim::netlink
