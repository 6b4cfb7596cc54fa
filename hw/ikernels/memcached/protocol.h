// What memcached's datagrams mean for a cache in front of it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nicasim::model::memcached {

inline constexpr std::size_t kHeaderBytes = 8;
inline constexpr std::size_t kMaxKeyBytes = 64;
inline constexpr std::size_t kMaxValueBytes = 1024;

// The one reply that a request will get, or the kind that a reply is. The replies to a silent
// request are uncounted too, but are never values.
enum Answer : std::uint8_t { kValueOrEnd, kStatus, kUncounted, kSilent };

// What a write does to its key's expiry, or when a flush takes effect.
enum class Timing : std::uint8_t { kUntimed, kTimed, kTimedIfStored, kUnknown };

struct Write {
  bool all_keys = false;
  std::string_view key;
  Timing timing = Timing::kUntimed;
  std::uint64_t seconds = 0;
};

struct Request {
  std::uint16_t id = 0;
  bool begins_with_set = false;
  std::string_view wanted;  // the key, if the cache may answer
  std::vector<Write> writes;
  Answer answer = kUncounted;  // counted only if there is a single command
};

struct Reply {
  std::uint16_t id = 0;
  bool begins_with_value = false;
  bool stored = false;
  std::string_view key;  // if the reply may be kept
  Answer answer = kUncounted;
};

// The results point into the datagram.
Request parse_request(std::string_view datagram);
Reply parse_reply(std::string_view datagram);

std::uint32_t hash_of(std::string_view key);

}  // namespace nicasim::model::memcached
