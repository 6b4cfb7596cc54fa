#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hw/registers.h"
#include "sim/kit/bench.h"

namespace nicasim::kit {
namespace {

using namespace std::string_literals;
namespace reg = hw::memcached;

constexpr Cycle kMillisecond = 312'500;
constexpr Cycle kSecond = 1000 * kMillisecond;
constexpr Cycle kPastHoldOff = 501 * kMillisecond;
constexpr std::uint16_t kFirstPort = 11211;

// Who asks whom, under which request id.
struct Call {
  unsigned instance = 0;
  std::uint16_t client = 0;
  std::uint16_t id = 0;
};

std::string two_bytes(unsigned value) {
  return {static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string message(Call call, const std::string& text, unsigned part = 0, unsigned parts = 1) {
  return two_bytes(call.id) + two_bytes(part) + two_bytes(parts) + two_bytes(0) + text;
}

std::string value_of(const std::string& key, const std::string& data, std::uint32_t flags = 0) {
  return fmt::format("VALUE {} {} {}\r\n{}\r\nEND\r\n", key, flags, data.size(), data);
}

std::string binary(char opcode, const std::string& key, const std::string& extras = "") {
  return "\x80"s + opcode + two_bytes(key.size()) + static_cast<char>(extras.size()) +
         std::string(5, '\0') + two_bytes(key.size() + extras.size()) + std::string(12, '\0') +
         extras + key;
}

// Plays the clients and the server on either side of the ikernel.
class Rig {
 public:
  explicit Rig(BenchConfig config = {}) : bench(only_memcached(std::move(config))) {
    bench.card.enable(hw::flow::kMaskSourcePort.encode(1) |
                      hw::flow::kMaskDestinationPort.encode(1));
  }

  void add(unsigned instance, unsigned log_bytes = 20) {
    for (std::uint16_t client = 0; client < kClients; ++client) {
      const std::uint32_t near = server_of(instance).port;
      const std::uint32_t far = client_of(client).port;
      const FlowRule rule{.instance = {0, instance}};
      bench.card.insert(kToHost, {.source_port = far, .destination_port = near}, rule);
      bench.card.insert(kToNet, {.source_port = near, .destination_port = far}, rule);
    }
    bench.card.map_dram({0, instance}, instance << 20, log_bytes);
    write(instance, reg::kLogSize, log_bytes - 6);
  }

  void write(unsigned instance, std::uint32_t address, std::uint32_t value) {
    bench.card.write(Gateway::of({0, instance}), address, value);
  }
  std::uint32_t read(unsigned instance, std::uint32_t address) {
    return bench.card.read(Gateway::of({0, instance}), address);
  }

  static Bytes frame(Direction direction, Call call, const std::string& payload) {
    Datagram datagram{.source = client_of(call.client),
                      .destination = server_of(call.instance),
                      .ip_id = call.id,
                      .payload = Bytes(payload.begin(), payload.end())};
    if (direction == kToNet) std::swap(datagram.source, datagram.destination);
    return encode(datagram);
  }

  void send(Direction direction, Call call, const std::string& payload) {
    bench.offer(direction, frame(direction, call, payload));
    bench.drain();
  }

  Call next_call(unsigned instance = 0) { return {instance, 0, ++last_id_}; }
  Call ask(Call call, const std::string& text) {
    send(kToHost, call, message(call, text));
    return call;
  }
  Call ask(const std::string& text) { return ask(next_call(), text); }
  void answer(Call call, const std::string& text) { send(kToNet, call, message(call, text)); }

  bool fills(Call call, const std::string& reply) {
    const std::uint32_t before = read(call.instance, reg::kFills);
    answer(call, reply);
    return read(call.instance, reg::kFills) != before;
  }

  bool hits(const std::string& key, unsigned instance = 0) {
    const std::uint32_t before = read(instance, reg::kHits);
    const Call call = ask(next_call(instance), "get " + key + "\r\n");
    if (read(instance, reg::kHits) != before) return true;
    answer(call, "END\r\n");
    return false;
  }

  // Whether a value that the server sends now, unasked, is served afterwards.
  bool caches(const std::string& key, unsigned instance = 0) {
    answer(next_call(instance), value_of(key, "data"));
    return hits(key, instance);
  }

  static constexpr std::uint16_t kClients = 3;
  Bench bench;

 private:
  static BenchConfig only_memcached(BenchConfig config) {
    config.ikernels = {"memcached"};
    return config;
  }
  static Endpoint server_of(unsigned instance) {
    return {0x02'00'00'00'00'01, 0xc0000201, static_cast<std::uint16_t>(kFirstPort + instance)};
  }
  static Endpoint client_of(std::uint16_t client) {
    return {0x02'00'00'00'01'00U + client, 0xc0000210U + client,
            static_cast<std::uint16_t>(40000 + client)};
  }

  std::uint16_t last_id_ = 0;
};

class Memcached : public testing::Test, protected Rig {
 protected:
  Memcached() { add(0); }
  void TearDown() override { EXPECT_TRUE(bench.matches_model()); }
};

TEST_F(Memcached, ServesEveryKeyLengthAndValuesUpToTheLimit) {
  Random random(1);
  for (std::size_t length = 1; length <= 65; ++length) {
    const std::string key(length, 'k');
    const Bytes data = random.bytes(length % 8 == 0 ? 1024 : length / 2);
    answer(next_call(), value_of(key, {data.begin(), data.end()}, random.word()));
    EXPECT_EQ(hits(key), length <= 64) << length;
  }
  answer(next_call(), value_of("large", std::string(1025, 'v')));
  EXPECT_FALSE(hits("large"));
}

TEST_F(Memcached, TellsApartKeysThatShareAPlace) {
  write(0, reg::kLogSize, 5);
  for (const std::size_t length : {3, 50, 51, 52, 53, 64}) {
    const std::string key(length, 'k');
    ASSERT_TRUE(caches(key));
    for (char last = '!'; last < 'k'; ++last) EXPECT_FALSE(hits(key.substr(1) + last)) << length;
  }
}

TEST_F(Memcached, KeepsOnlyWholeRepliesWithOneValue) {
  for (const std::string& reply :
       {"VALUE k 0 1 7\r\nx\r\nEND\r\n"s, "VALUE k 0 1\r\nx\r\n"s, "VALUE k 0 2\r\nx\r\nEND\r\n"s,
        "VALUE  k 0 1\r\nx\r\nEND\r\n"s, "VALUE k x 1\r\nx\r\nEND\r\n"s, "VA 1 kk\r\nx\r\n"s,
        "VALUE k 0 1\r\nx\r\nEND\r\nEND\r\n"s, "VALUE j 0 1\r\nx\r\n" + value_of("k", "x"), ""s}) {
    EXPECT_FALSE(fills(next_call(), reply)) << reply;
  }
  send(kToNet, {}, message({}, value_of("k", "inside a long value"), 1, 2));
  EXPECT_FALSE(hits("k"));
}

TEST_F(Memcached, AWriteShutsItsKeyOutUntilItsAnswer) {
  const std::map<std::string, std::string> writes{{"set k 0 0 1\r\nx\r\n", "STORED"},
                                                  {"add k 0 0 1\r\nx\r\n", "NOT_STORED"},
                                                  {"replace k 0 0 0\r\n\r\n", "STORED"},
                                                  {"append k 0 0 1\r\nx\r\n", "STORED"},
                                                  {"prepend k 0 0 1\r\nx\r\n", "STORED"},
                                                  {"cas k 0 0 1 99\r\nx\r\n", "EXISTS"},
                                                  {"  set  k 0 -1 1 \nx\r\n", "STORED"},
                                                  {"delete k\r\n", "DELETED"},
                                                  {"incr k 1\r\n", "8"},
                                                  {"decr k 1\n", "7"},
                                                  {"touch k 100\r\n", "TOUCHED"},
                                                  {"gat 100 k\r\n", "END"},
                                                  {"gats 0 k\r\n", "END"},
                                                  {"ms k 1 F1\r\nx\r\n", "HD"},
                                                  {"md k I\r\n", "HD"},
                                                  {"ma k\r\n", "HD"},
                                                  {"mg k T0\r\n", "HD"}};
  for (const auto& [request, reply] : writes) {
    ASSERT_TRUE(caches("k") && caches("other"));
    const Call call = ask(request);
    EXPECT_FALSE(hits("k")) << request;
    EXPECT_TRUE(hits("other") && caches("another")) << request;
    answer({0, 1, call.id}, reply + "\r\n");  // for another client
    EXPECT_FALSE(caches("k")) << request;
    answer(call, reply + "\r\n");
    EXPECT_TRUE(caches("k")) << request;
  }
}

TEST_F(Memcached, AWriteWithNoSingleAnswerWaitsOutTheHoldOff) {
  for (const std::string& request :
       {"set k 0 0 1 noreply\r\nx\r\n"s, "delete k noreply\r\n"s, "md k q\r\n"s, "gat 0 j k i\r\n"s,
        "delete j\r\ndelete k\r\n"s, "get j\r\nset k 0 0 1\r\nx\r\n"s, "flush_all noreply\r\n"s,
        "set j 0 0 1\r\nxyzdelete k\r\n"s, "set j bad 0 8\r\ndelete k\r\n"s,
        "set j 0 0 +3\r\nabcdedelete k\r\n"s, "set j 0\0 0 8\r\ndelete k\r\n"s, binary(0x14, "k"),
        binary(0, "j") + binary(4, "k"),
        "set j 0 0 900\r\n" + std::string(900, 'x') + "\r\nma k\r\n"}) {
    ASSERT_TRUE(caches("k"));
    const Call call = ask(request);
    EXPECT_FALSE(hits("k")) << request;
    answer(call, "STORED\r\n");
    bench.run(490 * kMillisecond);
    EXPECT_FALSE(caches("k")) << request;
    bench.run(11 * kMillisecond);
  }
  EXPECT_TRUE(caches("k"));
}

TEST_F(Memcached, TheHoldOffCanBeShortened) {
  write(0, reg::kHoldOffMs, 20);
  ask("delete k noreply\r\n");
  bench.run(19 * kMillisecond);
  EXPECT_FALSE(caches("k"));
  bench.run(2 * kMillisecond);
  EXPECT_TRUE(caches("k"));
}

TEST_F(Memcached, ACounterGoesOnFromWhatIsWritten) {
  write(0, reg::kGets, 41);
  EXPECT_FALSE(hits("k"));
  EXPECT_EQ(read(0, reg::kGets), 42);
}

TEST_F(Memcached, AWriteToUnknownKeysEmptiesTheCache) {
  for (const std::string& request : {"flush_all\r\n"s, "flush_all 0\r\n"s, "md aw== b\r\n"s,
                                     binary(4, "k"), binary(8, "", std::string(4, '\0'))}) {
    ASSERT_TRUE(caches("k"));
    const Call call = ask(request);
    EXPECT_FALSE(hits("k") || caches("k")) << request;
    answer(call, "OK\r\n");
    EXPECT_FALSE(hits("k")) << request;
  }
}

TEST_F(Memcached, OtherRequestsGoToTheServerAndChangeNothing) {
  ASSERT_TRUE(caches("k"));
  for (const std::string& request :
       {"gets k\r\n"s, "get k j\r\n"s, "get  k\n"s, "get k"s, "get k\r\nget k\r\n"s, "stats\r\n"s,
        "mg k v\r\n"s, "settle k\r\n"s, ""s, std::string(8000, '\0'), binary(0, "k"),
        "set j 0 0 8\r\ndelete k\r\n"s}) {
    ask(request);
  }
  send(kToHost, {}, message({}, "get k\r\n", 0, 2));
  send(kToHost, {}, "");
  EXPECT_EQ(read(0, reg::kGets), 1);
  EXPECT_EQ(read(0, reg::kSets), 1);
  EXPECT_TRUE(hits("k"));
}

TEST_F(Memcached, AValueThatCrossedAWriteIsNotKept) {
  const Call before = ask("get k\r\n");
  const Call many = ask("get j k\r\n");
  const Call set = ask("set k 0 0 3\r\nnew\r\n");
  const Call during = ask("get k\r\n");
  answer(set, "STORED\r\n");
  const Call after = ask("get k\r\n");
  answer(many, "VALUE j 0 1\r\nx\r\n");
  for (const Call call : {before, many, during}) EXPECT_FALSE(fills(call, value_of("k", "old")));
  EXPECT_TRUE(fills(after, value_of("k", "new")));
}

TEST_F(Memcached, AReadThatLostItsPlaceInTheTableIsStillSuspect) {
  const Call get = ask("get k\r\n");
  answer(ask({.id = static_cast<std::uint16_t>(get.id + 1024)}, "delete k\r\n"), "DELETED\r\n");
  EXPECT_FALSE(fills(get, value_of("k", "old")));
}

TEST_F(Memcached, AWriteThatWasSentTwiceNeedsMoreThanOneAnswer) {
  const Call call = ask(ask("incr k 1\r\n"), "incr k 1\r\n");
  answer(call, "1\r\n");
  EXPECT_FALSE(caches("k"));
}

TEST_F(Memcached, ALateAnswerInvalidatesAgain) {
  const Call call = ask("delete k\r\n");
  bench.run(kPastHoldOff);
  ASSERT_TRUE(caches("k"));
  answer(call, "DELETED\r\n");
  EXPECT_FALSE(hits("k"));
}

TEST_F(Memcached, ALateValueIsStillDatedByItsRequest) {
  const Call both = ask("get k\r\ndelete k\r\n");
  const Call silent = ask("delete j noreply\r\n");
  bench.run(kPastHoldOff);
  EXPECT_FALSE(fills(both, value_of("k", "old")));
  EXPECT_TRUE(fills(silent, value_of("j", "not an answer to that")));
}

TEST_F(Memcached, TheAnswerToAnUnseenWriteEmptiesTheCache) {
  ASSERT_TRUE(caches("k"));
  answer(next_call(), "STORED\r\n");
  EXPECT_FALSE(hits("k"));
  EXPECT_TRUE(caches("k"));
}

TEST_F(Memcached, ALostAnswerIsForgottenEvenWhileWritesKeepComing) {
  ask("delete k\r\n");
  for (int i = 0; i < 11; ++i) {
    bench.run(100 * kMillisecond);
    answer(ask("delete k\r\n"), "NOT_FOUND\r\n");
  }
  EXPECT_TRUE(caches("k"));
}

TEST_F(Memcached, NothingIsCachedUntilADelayedFlushIsOver) {
  for (const std::string& request : {"flush_all 5\r\n"s, binary(8, "", "\0\0\0\5"s)}) {
    answer(ask(request), "OK\r\n");
    bench.run(7 * kSecond);
    EXPECT_FALSE(caches("k"));
    bench.run(kSecond);
    EXPECT_TRUE(caches("k"));
  }
}

TEST_F(Memcached, AnEntryIsServedUpToItsGreatestAge) {
  ASSERT_TRUE(caches("k"));
  bench.run(9990 * kMillisecond);
  EXPECT_TRUE(hits("k"));
  bench.run(10 * kMillisecond);
  EXPECT_FALSE(hits("k"));
  write(0, reg::kMaxAgeMs, 0);
  EXPECT_FALSE(caches("k"));
}

TEST_F(Memcached, AnEntryEndsBeforeTheServerCouldExpireIt) {
  for (const std::string& request :
       {"set k 0 5 1\r\nx\r\n"s, "add k 0 5 1\r\nx\r\n"s, "touch k 5\r\n"s}) {
    answer(ask(request), "STORED\r\n");
    answer(ask("add k 0 0 1\r\nx\r\n"), "NOT_STORED\r\n");
    EXPECT_TRUE(caches("k")) << request;
    bench.run(2800 * kMillisecond);
    EXPECT_TRUE(hits("k")) << request;
    bench.run(200 * kMillisecond);
    EXPECT_FALSE(hits("k") || caches("k")) << request;
  }
}

TEST_F(Memcached, AKeyWhoseFutureIsUnknownIsNotCachedUntilItIsSetAgain) {
  for (const std::string& request : {"set k 0 1800000000 1\r\nx\r\n"s, "ms k 1 T60\r\nx\r\n"s,
                                     "set k 0 0 100\r\nshort\r\n"s, "add k 0 60 1\r\nx\r\n"s}) {
    answer(ask(request), "NOT_STORED\r\n");
    bench.run(kPastHoldOff);
    EXPECT_FALSE(caches("k")) << request;
    answer(ask("set k 0 0 1\r\nx\r\n"), "STORED\r\n");
    EXPECT_TRUE(caches("k")) << request;
  }
}

TEST_F(Memcached, InstancesShareNothingAndAClearLeavesNothing) {
  add(9);
  ASSERT_TRUE(caches("k"));
  EXPECT_FALSE(hits("k", 9));
  ask(next_call(9), "flush_all 1800000000\r\n");
  EXPECT_TRUE(hits("k"));
  EXPECT_FALSE(caches("k", 9));

  for (const unsigned instance : {0, 9}) {
    write(instance, hw::gateway::kClearAddress, 0);
    EXPECT_EQ(read(instance, reg::kGets), 0);
    write(instance, reg::kLogSize, 14);
    EXPECT_FALSE(hits("k", instance));
    EXPECT_TRUE(caches("k", instance));
  }
}

TEST_F(Memcached, ASizeBeyondItsDramOnlyMisses) {
  write(0, reg::kLogSize, 25);
  EXPECT_FALSE(caches("k"));
  EXPECT_EQ(bench.card.access(Gateway::of({0, 0}), reg::kLogSize, 26).status, hw::gateway::kFailed);
}

// A get is noted only once it has missed, by when a later request has opened their exchange.
TEST(MemcachedSlowMemory, AMissIsStillDatedByItsArrival) {
  Rig rig({.dram = {.latency = Time(2'000'000)}});
  rig.add(0);
  const auto offer = [&](Direction direction, Call call, const std::string& text) {
    rig.bench.offer(direction, Rig::frame(direction, call, message(call, text)));
    rig.bench.run(100);
  };
  const Call write = rig.ask("delete k\r\n");
  const Call get = rig.next_call();
  offer(kToHost, get, "get k\r\n");
  offer(kToNet, write, "DELETED\r\n");
  offer(kToHost, get, "gets j\r\n");
  rig.bench.drain();
  EXPECT_FALSE(rig.fills(get, value_of("k", "old")));
  EXPECT_TRUE(rig.bench.matches_model());
}

TEST(MemcachedSlowMemory, AClearEndsInTimeWhileARequestWaits) {
  Rig rig({.dram = {.latency = Time(20'000'000)}});  // longer than the gateway waits
  rig.add(0);
  rig.bench.offer(kToHost, Rig::frame(kToHost, {}, message({}, "get k\r\n")));
  rig.bench.run(200);
  EXPECT_NO_THROW(rig.write(0, hw::gateway::kClearAddress, 0));
  EXPECT_EQ(rig.bench.scoreboard.delivered(), 0);
  EXPECT_TRUE(rig.bench.accounts_for_every_frame());
  EXPECT_EQ(rig.bench.scoreboard.delivered(), 1);
}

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

TEST(MemcachedBothWays, HitsOfEverySizeShareTheWayOutWithFills) {
  Rig rig({.stalls = 0.3});
  rig.add(0);
  rig.add(1);
  Random random(3);
  const auto some_value = [&](std::size_t key) {
    return value_of(std::string(key + 1, 'k'), std::string(random.below(8 << key % 8), 'v'));
  };
  for (std::size_t key = 0; key < 64; ++key) rig.answer({}, some_value(key));
  rig.bench.play(600, [&](Direction direction, std::size_t number) {
    const Call call{direction == kToNet ? 1U : 0U, 0, static_cast<std::uint16_t>(number)};
    const std::string get = "get " + std::string(random.between(1, 64), 'k') + "\r\n";
    return Rig::frame(direction, call,
                      message(call, direction == kToNet ? some_value(number % 64) : get));
  });
  EXPECT_TRUE(rig.bench.matches_model());
  EXPECT_GT(rig.read(0, reg::kHits), 500);
  EXPECT_EQ(rig.read(1, reg::kFills), 600);
}

TEST(MemcachedOverload, DropsAndCountsWhatMayNotBeSent) {
  Rig rig;
  rig.add(0);
  ASSERT_TRUE(rig.caches("k"));
  rig.bench.block_outputs(20'000);
  rig.bench.offer_at_line_rate(kToHost, 1200, [](std::size_t number) {
    return Rig::frame(kToHost, {}, message({}, number % 2 == 0 ? "get k\r\n" : "get j\r\n"));
  });
  EXPECT_TRUE(rig.bench.accounts_for_every_frame());
  const auto count = [&](std::uint32_t address) { return rig.read(0, address); };
  EXPECT_GT(count(reg::kDroppedHits), 0);
  EXPECT_GT(count(reg::kDroppedRequests), 0);
  EXPECT_EQ(count(reg::kGets), count(reg::kHits) + count(reg::kDroppedHits) + count(reg::kMisses));
}

}  // namespace
}  // namespace nicasim::kit
