#include "sim/fabric/link.h"

#include <gmock/gmock.h>

#include "sim/core/systemc_scheduler.h"

namespace nicasim::fabric {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct Cable : FrameSink {
  explicit Cable(const LinkConfig& config) : link(scheduler, numbers, config) {
    link.connect(*this);
  }

  void receive(Frame frame) override {
    ids.push_back(frame.id);
    arrivals.push_back(scheduler.now());
  }

  void send(std::size_t bytes, std::uint32_t id = 0) {
    link.send({.bytes = std::vector<std::uint8_t>(bytes), .id = id}, scheduler.now());
  }

  SystemcScheduler scheduler;
  FrameNumbers numbers;
  Link link;
  std::vector<std::uint32_t> ids;
  std::vector<Time> arrivals;
};

TEST(LinkTest, MinimumFramesFollowEachOtherAtLineRate) {
  Cable cable({.latency = 500ns});
  cable.send(60);
  cable.send(14);
  cable.scheduler.run_until_quiet();
  // 72 bytes with preamble and FCS, then one frame per 84 bytes: 148.8 million a second.
  EXPECT_THAT(cable.arrivals, ElementsAre(Time(505'760), Time(512'480)));
  EXPECT_EQ(cable.link.free_at(), Time(2 * 6'720));
}

TEST(LinkTest, NumbersOnlyFramesWithoutAnId) {
  Cable cable({});
  cable.send(60);
  cable.send(60, 77);
  cable.send(60);
  cable.scheduler.run_until_quiet();
  EXPECT_THAT(cable.ids, ElementsAre(1, 77, 2));
}

TEST(LinkTest, DropsFramesBeyondTheMtuInSightOfTheObserver) {
  Cable cable({.mtu = 1500});
  std::vector<Link::Fate> fates;
  cable.link.observe([&](const Frame&, Time, Link::Fate fate) { fates.push_back(fate); });
  cable.send(1519);
  cable.send(1518);
  cable.scheduler.run_until_quiet();
  EXPECT_THAT(cable.ids, ElementsAre(2));
  EXPECT_THAT(fates, ElementsAre(Link::Fate::kTooLong, Link::Fate::kDelivered));
  EXPECT_EQ(cable.link.counters().at("drops.too_long"), 1);
}

std::vector<std::uint32_t> survivors(std::uint64_t seed) {
  Cable cable({.loss = 0.1, .seed = seed});
  for (int i = 0; i < 10'000; ++i) cable.send(60);
  cable.scheduler.run_until_quiet();
  EXPECT_EQ(cable.ids.size() + cable.link.counters().at("drops.loss"), 10'000);
  return cable.ids;
}

TEST(LinkTest, LossFollowsTheSeed) {
  EXPECT_NEAR(survivors(1).size(), 9'000, 150);
  EXPECT_EQ(survivors(1), survivors(1));
  EXPECT_NE(survivors(1), survivors(2));
}

TEST(LinkTest, TellsTheSenderWhenAPauseEnds) {
  Cable cable({});
  int resumes = 0;
  cable.link.on_resume([&] { ++resumes; });
  cable.link.set_paused(true);
  EXPECT_TRUE(cable.link.paused());
  cable.link.set_paused(false);
  EXPECT_EQ(resumes, 0);
  cable.scheduler.run_until_quiet();
  EXPECT_EQ(resumes, 1);
}

}  // namespace
}  // namespace nicasim::fabric
