// The memcached ikernel under random conversations.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "tests/hw/ikernels/memcached/rig.h"

namespace nicasim::kit::memcached {
namespace {

using namespace std::string_literals;

// A server with many threads: it runs requests and sends replies in any order, and loses some.
TEST(MemcachedCoherence, NeverHoldsAValueThatTheServerHasReplaced) {
  struct Job {
    Call call;
    std::string key;
    bool writes = false;
    bool answers = true;
    std::optional<unsigned> version;  // once it has run
  };
  Rig rig;
  rig.add(0);
  Random random(7);
  std::map<std::string, unsigned> server;
  std::map<std::string, unsigned> cached;
  std::vector<Job> jobs;
  unsigned hits = 0;

  for (unsigned step = 0; step < 4000; ++step) {
    if (jobs.empty() && random.one_in(3)) rig.bench.run(kPastHoldOff);
    if (jobs.empty() || (jobs.size() < 6 && random.one_in(3))) {
      // Few ids, which often repeat and often share a place.
      const Call call{0, static_cast<std::uint16_t>(random.below(2)),
                      static_cast<std::uint16_t>(1024 * random.below(2) + random.below(4))};
      const Job job{call, random.one_in(2) ? "a" : "b", random.one_in(4), !random.one_in(16)};
      const std::uint32_t before = rig.read(0, reg::kHits);
      rig.ask(call, !job.writes   ? "get " + job.key + "\r\n"
                    : job.answers ? "incr " + job.key + " 1\r\n"
                                  : "incr " + job.key + " 1 noreply\r\n");
      if (rig.read(0, reg::kHits) == before) {
        jobs.push_back(job);
      } else {
        ++hits;
        ASSERT_EQ(cached.at(job.key), server[job.key]) << "step " << step;
      }
    } else if (const auto job = jobs.begin() + random.below(jobs.size()); !job->version) {
      job->version = server[job->key] += job->writes ? 1 : 0;
    } else {
      const std::string version = std::to_string(*job->version);
      if (job->answers &&
          rig.fills(job->call, job->writes ? version + "\r\n" : value_of(job->key, version))) {
        cached[job->key] = *job->version;
      }
      jobs.erase(job);
    }
  }
  EXPECT_GT(hits, 100);
  EXPECT_TRUE(rig.bench.matches_model());
}

// Makes requests and replies of every kind, some of them damaged.
class Chatter : public Random {
 public:
  explicit Chatter(std::uint64_t seed) : Random(seed) {
    for (const std::size_t length : {1, 2, 15, 16, 17, 32, 37, 49, 50, 51, 52, 63, 64, 65, 251}) {
      keys_.push_back(fmt::format("{:k>{}}", below(10), length));
    }
  }

  std::string request(Call call) {
    if (!one_in(3)) return damaged(call, "get " + key() + "\r\n");
    std::string text = command();
    while (one_in(5)) text += command();
    return damaged(call, text);
  }

  std::string reply(Call call) {
    if (one_in(2)) return damaged(call, value_of(key(), data(), word() >> below(32)));
    return damaged(call,
                   (one_in(10) ? pick({"STORED", "HD"}) : pick({"END", "EXISTS", "12"})) + "\r\n");
  }

 private:
  std::string pick(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }
  std::string key() { return pick(keys_); }
  std::string time() { return one_in(2) ? "0" : pick({"3", "4", "60", "-1", "2592001", "x"}); }

  std::string data() {
    const Bytes made = bytes(one_in(4) ? between(0, 1030) : between(0, 40));
    return {made.begin(), made.end()};
  }

  std::string command() {
    const std::string value = data();
    const std::string end = one_in(8) ? pick({" noreply\r\n", " \r\n", "\n"}) : "\r\n";
    const std::string flags = pick({"", "", " q", " T0", " T9 v", " N30", " F1 b"});
    switch (below(one_in(12) ? 10 : 8)) {
      case 0:
      case 1:
        return fmt::format("{} {} {} {} {}{}{}\r\n",
                           pick({"set", "set", "set", "add", "replace", "append", "prepend"}),
                           key(), word(), time(), value.size(), end, value);
      case 2:
        return fmt::format("cas {} 0 {} {} {}{}{}\r\n", key(), time(), value.size(),
                           bits() >> below(64), end, value);
      case 3:
        return pick({"delete ", "incr ", "decr ", "touch "}) + key() + " " + time() + end;
      case 4:
        return pick({"gat ", "gats "}) + time() + " " + key() + (one_in(2) ? "" : " " + key()) +
               end;
      case 5:
        return pick({"mg ", "md ", "ma ", "me ", "gets ", "get k ", "stats "}) + key() + flags +
               end;
      case 6:
        return fmt::format("ms {} {}{}\r\n{}\r\n", key(), value.size(), flags, value);
      case 7:
        return one_in(2) ? value : binary(0, key());
      case 8:
        return pick({"flush_all", "flush_all 0", "flush_all 1"}) + end;
      default:
        return binary(static_cast<char>(below(0x20)), key(), pick({"", "\0\0\0\1"s}));
    }
  }

  std::string damaged(Call call, const std::string& text) {
    std::string payload = message(call, text);
    if (!one_in(12)) return payload;
    const std::size_t at = between(2, one_in(2) ? payload.size() : std::min(payload.size(), 40UL));
    if (one_in(4)) return payload.substr(0, at);
    return payload.replace(at, below(2), pick({" ", "   ", "\0"s, "\r", "\n", "7", "-", ""}));
  }

  std::vector<std::string> keys_;
};

class MemcachedRandom : public testing::TestWithParam<int> {};

// The order between the two ports shows in the results, so they take turns in bursts.
TEST_P(MemcachedRandom, MatchesItsModel) {
  const int seed = GetParam();
  Rig rig({.gaps = 0.1 * (seed % 2),
           .stalls = 0.3 * (seed % 3),
           .seed = static_cast<std::uint64_t>(seed),
           .power_up_seed = seed});
  constexpr std::array kInstances{0U, 9U, 63U};
  rig.add(0);
  rig.add(9, 12);
  rig.add(63);
  rig.bench.card.open_ring({0, 63}, 5, 400);
  rig.write(63, reg::kRingId, 5);
  rig.write(seed % 2 == 0 ? 9 : 63, reg::kMark, 0x12345);

  Chatter chatter(seed);
  std::uint16_t id = 0;
  for (int round = 0; round < 150; ++round) {
    std::vector<Call> calls(chatter.between(1, 24));
    const auto client = static_cast<std::uint16_t>(chatter.below(Rig::kClients));
    const unsigned instance = kInstances.at(chatter.below(kInstances.size()));
    for (Call& call : calls) call = {chatter.one_in(4) ? 0 : instance, client, ++id};

    rig.bench.play(kToHost, calls.size(), [&](std::size_t number) {
      return Rig::frame(kToHost, calls[number], chatter.request(calls[number]));
    });
    if (chatter.one_in(12)) rig.write(instance, reg::kSuspendMs, chatter.below(2) * 700);
    if (chatter.one_in(2)) rig.bench.run(chatter.one_in(4) ? 1300 * kMillisecond : kPastHoldOff);
    rig.bench.play(kToNet, 2 * calls.size(), [&](std::size_t) {
      const Call call =
          chatter.one_in(3) ? Call{instance, client, ++id} : calls[chatter.below(calls.size())];
      return Rig::frame(kToNet, call, chatter.reply(call));
    });
  }
  EXPECT_TRUE(rig.bench.matches_model());
  for (const unsigned instance : kInstances) EXPECT_TRUE(rig.bench.registers_match({0, instance}));
  EXPECT_GT(rig.bench.counters().at("slots.memcached.hits"), 20);
}

INSTANTIATE_TEST_SUITE_P(Seeds, MemcachedRandom, testing::Range(1, 7));

}  // namespace
}  // namespace nicasim::kit::memcached
