#include "hw/model.h"

#include <plugin_description.h>

#include "hw/ikernels/memcached/entries.h"
#include "hw/sender_prefix.h"

namespace nicasim::model {
namespace memcached {
namespace {

namespace reg = hw::plugin;

constexpr std::uint32_t kMaxLogSize = 25;
constexpr std::uint32_t kDefaultMaxAgeMs = 10'000;
constexpr std::uint32_t kDefaultHoldOffMs = 500;
constexpr Cycle kKeepTime = kNever - 1;        // as KEEP_TIME in ikernel_pkg.sv
constexpr Stamp kFirstStamp = Stamp{1} << 55;  // so that no span reaches back past zero

std::string_view text_of(const Packet& packet) {
  return {reinterpret_cast<const char*>(packet.payload.data()), packet.payload.size()};
}

class Cache final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    const unsigned owner = packet.owner;
    const Moment now = arrival(owner);
    const Request request = parse_request(text_of(packet));
    const Client client{owner, packet.source.ip, packet.source.port, request.id};

    if (request.wanted.empty()) {
      ++at(owner, request.begins_with_set ? reg::kSets : reg::kOtherRequests);
      note(client, request, now);
      pass_on(packet);
      return;
    }
    ++at(owner, reg::kGets);
    const Stamp aged = now.at - kMillisecond * at(owner, reg::kMaxAgeMs);
    const Stamp fresh_after = std::max(instances_[owner].emptied_at, aged);
    if (const auto entry = entries(owner).find(request.wanted, fresh_after, now.at)) {
      return answer(packet, *entry);
    }
    count(owner, reg::kMisses, "misses");
    if (pass_on(packet)) {
      exchange_of(client).ask(client, kValueOrEnd, std::nullopt, now, has_mark(owner));
    }
  }

  void from_host(Packet& packet) override {
    const unsigned owner = packet.owner;
    const Moment now = arrival(owner);
    const Reply reply = parse_reply(text_of(packet));
    ++at(owner, reply.begins_with_value ? reg::kValueReplies : reg::kOtherReplies);

    if (reply.answer != kUncounted) {
      const Client client{owner, packet.destination.ip, packet.destination.port, reply.id};
      const auto [asked_at, write] =
          exchange_of(client).answer(client, reply, now, has_mark(owner));
      if (write) {
        // If the answer is late, the old value may have been cached again.
        guard_of(owner, write->hash).end_write(write->at, now.at);
        invalidate(owner, write->hash, reply.stored ? write->expiry_if_stored : std::nullopt, now);
      } else if (!reply.key.empty() && !is_shut_out(owner, asked_at) &&
                 guard_of(owner, hash_of(reply.key)).settled_by(asked_at) &&
                 guard_of(owner, std::nullopt).settled_by(asked_at)) {
        entries(owner).fill(reply.key, packet.payload, now.at);
        count(owner, reg::kFills, "fills");
      }
    }
    if (!shell.may_send(kToNet, owner)) return shell.raise("drops.reply_may_not_send");
    shell.send(kToNet, packet);
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    if (address == reg::kSuspendMs) {
      used_ = true;
      instances_[owner].was_suspended = true;
      empty(owner, kMillisecond * value);
      return true;
    }
    if (address == reg::kLogSize) {
      if (value < Entries::kLogPage || value > kMaxLogSize) return false;
      empty(owner, 0);
    }
    if (address == reg::kRingId) value %= kRings;
    if (address == reg::kMark) value &= UINT16_MAX;
    return Ikernel::write(owner, address, value);
  }

  void clear(unsigned owner) override {
    Ikernel::clear(owner);
    at(owner, reg::kLogSize) = kMaxLogSize;
    at(owner, reg::kMaxAgeMs) = kDefaultMaxAgeMs;
    at(owner, reg::kHoldOffMs) = kDefaultHoldOffMs;
    instances_[owner] = {};
    empty(owner, 0);
  }

  Cycle work() override { return used_ ? kKeepTime : kNever; }

 private:
  using Hash = std::optional<std::uint32_t>;  // of a key; none for all keys

  struct Instance {
    std::array<Guard, 128> guards;
    Guard all_keys;
    Stamp emptied_at = 0;
    Stamp empty_until = 0;
    bool was_suspended = false;
  };

  Stamp stamp() { return last_stamp_ = std::max(last_stamp_ + 1, kFirstStamp + shell.now()); }

  Moment arrival(unsigned owner) {
    used_ = true;
    return {stamp(), kMillisecond * at(owner, reg::kHoldOffMs)};
  }

  void empty(unsigned owner, Stamp duration) {
    Instance& instance = instances_[owner];
    instance.emptied_at = stamp();
    instance.empty_until = std::max(instance.empty_until, instance.emptied_at + duration);
  }

  bool has_mark(unsigned owner) { return at(owner, reg::kMark) != 0; }

  // Whether a reply was asked for too early, in an instance whose host reports writes.
  bool is_shut_out(unsigned owner, Stamp asked_at) {
    const Instance& instance = instances_[owner];
    return (instance.was_suspended || has_mark(owner)) && asked_at <= instance.empty_until;
  }

  Entries entries(unsigned owner) { return {shell, owner, at(owner, reg::kLogSize)}; }
  Exchange& exchange_of(const Client& client) { return exchanges_.at(client.place()); }
  Guard& guard_of(unsigned owner, Hash hash) {
    Instance& instance = instances_[owner];
    return hash ? instance.guards.at(*hash % instance.guards.size()) : instance.all_keys;
  }

  void count(unsigned owner, std::uint32_t counter, std::string_view event) {
    ++at(owner, counter);
    shell.raise(event);
  }

  void invalidate(unsigned owner, Hash hash, std::optional<std::uint32_t> expiry, Moment now) {
    shell.raise(hash ? "invalidations" : "flushes");
    if (hash) return entries(owner).invalidate(*hash, expiry);
    instances_[owner].emptied_at = now.at;
  }

  // Follows a request that the cache cannot answer.
  void note(const Client& client, const Request& request, Moment now) {
    std::optional<AwaitedWrite> awaited;
    for (const Write& write : request.writes) awaited = apply(client.owner, write, now);
    const bool tracked =
        exchange_of(client).ask(client, request.answer, awaited, now, has_mark(client.owner));

    for (const Write& write : request.writes) {
      Guard& guard = guard_of(client.owner, write.all_keys ? Hash() : hash_of(write.key));
      if (tracked) {
        guard.begin_write(now);
      } else {
        guard.hold_until(now.at + now.hold_off);
      }
    }
  }

  // Returns what the write's answer would have to do, unless the write outlasts it.
  std::optional<AwaitedWrite> apply(unsigned owner, const Write& write, Moment now) {
    const Stamp due = now.at + kSecond * write.seconds;
    if (write.all_keys) {
      invalidate(owner, std::nullopt, std::nullopt, now);
      if (write.seconds == 0) return AwaitedWrite{.at = now.at};
      const bool known = write.timing != Timing::kUnknown;
      guard_of(owner, std::nullopt)
          .hold_until(known ? due + now.hold_off + kServerClockError : kNever);
      return std::nullopt;
    }

    AwaitedWrite awaited{.hash = hash_of(write.key), .at = now.at};
    const std::uint32_t expiry = write.seconds == 0 ? kNoExpiry : tick_of(due);
    std::optional<std::uint32_t> meanwhile;
    if (write.timing == Timing::kTimed) meanwhile = expiry;
    if (write.timing == Timing::kUnknown) meanwhile = kUnknownExpiry;
    if (write.timing == Timing::kTimedIfStored) {
      awaited.expiry_if_stored = expiry;
      if (expiry != kNoExpiry) meanwhile = kUnknownExpiry;
    }
    invalidate(owner, awaited.hash, meanwhile, now);
    return awaited;
  }

  void answer(const Packet& request, const Bytes& entry) {
    if (!shell.may_send(kToNet, request.owner)) {
      return count(request.owner, reg::kDroppedHits, "drops.hit_may_not_send");
    }
    count(request.owner, reg::kHits, "hits");
    Packet reply = reply_to(request);
    reply.payload = {request.payload[0], request.payload[1], 0, 0, 0, 1, 0, 0};
    for (const char character : std::string_view("VALUE ")) reply.payload.push_back(character);
    reply.payload.insert(reply.payload.end(), entry.begin(), entry.end());
    shell.send(kToNet, reply);
  }

  bool pass_on(Packet packet) {
    if (packet.payload.size() <= kMaxPrefixedBytes) packet.ring = at(packet.owner, reg::kRingId);
    if (!shell.may_send(kToHost, packet.owner, packet.ring)) {
      count(packet.owner, reg::kDroppedRequests, "drops.request_may_not_send");
      return false;
    }
    if (const std::uint32_t mark = at(packet.owner, reg::kMark);
        mark != 0 && packet.payload.size() >= kHeaderBytes) {
      packet.payload[kHeaderBytes - 2] = mark >> 8;
      packet.payload[kHeaderBytes - 1] = mark;
    }
    prefix_sender(packet);
    shell.send(kToHost, packet);
    return true;
  }

  std::map<unsigned, Instance> instances_;
  std::array<Exchange, kPlaces> exchanges_;
  Stamp last_stamp_ = 0;
  bool used_ = false;
};

}  // namespace
}  // namespace memcached

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<memcached::Cache>(shell);
}

}  // namespace nicasim::model
