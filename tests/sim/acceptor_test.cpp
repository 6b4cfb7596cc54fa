#include "sim/core/acceptor.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <vector>

#include "sim/core/system_error.h"
#include "sim/run/pacing/live_scheduler.h"

namespace nicasim {
namespace {

// While this lives, the process can open nothing.
class DescriptorShortage {
 public:
  DescriptorShortage() {
    checked(::getrlimit(RLIMIT_NOFILE, &before_), "getrlimit");
    const rlimit none{0, before_.rlim_max};
    checked(::setrlimit(RLIMIT_NOFILE, &none), "setrlimit");
  }
  DescriptorShortage(const DescriptorShortage&) = delete;
  ~DescriptorShortage() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

TEST(AcceptorTest, ACallerWaitsOutAShortageOfDescriptors) {
  // Bound to no name, a socket gets an abstract one of its own.
  UniqueFd listener = checked_fd(::socket(AF_UNIX, SOCK_SEQPACKET, 0), "socket");
  sockaddr_un name{.sun_family = AF_UNIX};
  auto* const address = reinterpret_cast<sockaddr*>(&name);
  socklen_t size = sizeof name;
  ASSERT_EQ(::bind(listener.get(), address, sizeof name.sun_family), 0);
  ASSERT_EQ(::getsockname(listener.get(), address, &size), 0);
  ASSERT_EQ(::listen(listener.get(), 1), 0);
  const UniqueFd caller = checked_fd(::socket(AF_UNIX, SOCK_SEQPACKET, 0), "socket");
  ASSERT_EQ(::connect(caller.get(), address, size), 0);

  LiveScheduler scheduler;
  std::vector<UniqueFd> accepted;
  int complaints = 0;
  const Acceptor acceptor(
      scheduler, std::move(listener),
      [&](UniqueFd socket) { accepted.push_back(std::move(socket)); },
      [&](std::string_view /*text*/) { ++complaints; });
  {
    const DescriptorShortage shortage;
    scheduler.run_until([&] { return scheduler.now() > std::chrono::milliseconds(100); });
  }
  EXPECT_TRUE(accepted.empty());
  EXPECT_EQ(complaints, 1);

  scheduler.run_until([&] { return !accepted.empty(); });
  EXPECT_EQ(accepted.size(), 1);
}

}  // namespace
}  // namespace nicasim
