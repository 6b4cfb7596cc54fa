// One instance's entries in DRAM, laid out as memcached_types_pkg.sv describes.
#pragma once

#include <cstring>

#include "hw/ikernels/memcached/coherence.h"
#include "hw/model.h"

namespace nicasim::model::memcached {

inline constexpr Stamp kMillisecond = 312'500;
inline constexpr Stamp kSecond = 1000 * kMillisecond;
inline constexpr Stamp kServerClockError = 2 * kSecond;

inline constexpr std::uint32_t kNoExpiry = 0;
inline constexpr std::uint32_t kUnknownExpiry = 1;

constexpr std::uint32_t tick_of(Stamp stamp) {
  return stamp >> 24;
}

class Entries {
 public:
  static constexpr unsigned kLogPage = 5;

  Entries(Shell& shell, unsigned owner, unsigned log_size)
      : shell_(shell), owner_(owner), pages_(1U << (log_size - kLogPage)) {}

  void fill(std::string_view key, const Bytes& reply, Stamp now) {
    const std::uint32_t hash = hash_of(key);
    for (std::size_t at = 0; at < reply.size(); at += kWordBytes) {
      DramWord word{};
      std::memcpy(word.data(), &reply[at], std::min(kWordBytes, reply.size() - at));
      const std::uint64_t mask = at == 0 ? ~kExpiryBytes : kAllBytes;
      if (at == 0) {
        put(word,
            {now, static_cast<std::uint32_t>(reply.size()), static_cast<unsigned>(key.size())});
        shell_.write_dram(owner_, head_of(hash), word, mask);
      }
      if (reply.size() > kWordBytes) {
        shell_.write_dram(owner_, body_of(hash) + at / kWordBytes, word, mask);
      }
    }
  }

  void invalidate(std::uint32_t hash, std::optional<std::uint32_t> expiry) {
    DramWord word{};
    put(word, {.expiry = expiry.value_or(0)});
    shell_.write_dram(owner_, head_of(hash), word, expiry ? kAllBytes : ~kExpiryBytes);
  }

  // The reply from its key on, if one was filled after `fresh_after`.
  std::optional<Bytes> find(std::string_view key, Stamp fresh_after, Stamp now) {
    const std::uint32_t hash = hash_of(key);
    const DramWord head = read(head_of(hash));
    const Label label = label_of(head);
    if (label.length == 0 || label.key_length != key.size() || label.filled_at <= fresh_after ||
        may_have_expired(label, now)) {
      return std::nullopt;
    }

    Bytes entry;
    while (entry.size() < label.length) {
      const DramWord word =
          label.length > kWordBytes ? read(body_of(hash) + entry.size() / kWordBytes) : head;
      if (entry.empty() && label_of(word).filled_at != label.filled_at) return std::nullopt;
      entry.insert(entry.end(), word.begin(), word.end());
    }
    if (std::memcmp(&entry[kLabelBytes], key.data(), key.size()) != 0) return std::nullopt;
    return Bytes(entry.begin() + kLabelBytes, entry.begin() + label.length);
  }

 private:
  static constexpr std::size_t kWordBytes = sizeof(DramWord);
  static constexpr std::size_t kLabelBytes = 14;
  static constexpr std::uint32_t kPageHeads = 14;
  static constexpr std::uint64_t kExpiryBytes = 0xf << 10;

  struct Label {
    Stamp filled_at = 0;
    std::uint32_t length = 0;
    unsigned key_length = 0;
    std::uint32_t expiry = 0;
  };

  static void put(DramWord& word, const Label& label) {
    const auto number = [&](std::size_t at, std::size_t size, std::uint64_t value) {
      for (std::size_t i = 0; i < size; ++i) word.at(at + i) = value >> 8 * i;
    };
    number(0, 7, label.filled_at);
    number(7, 3, label.length | label.key_length << 11);
    number(10, 4, label.expiry);
  }

  static Label label_of(const DramWord& word) {
    const auto number = [&](std::size_t at, std::size_t size) {
      std::uint64_t value = 0;
      while (size-- > 0) value = value << 8 | word.at(at + size);
      return value;
    };
    const auto lengths = static_cast<std::uint32_t>(number(7, 3));
    return {number(0, 7), lengths & 0x7ff, lengths >> 11,
            static_cast<std::uint32_t>(number(10, 4))};
  }

  // An entry that was filled long after its key expired belongs to a later life of the key.
  static bool may_have_expired(const Label& label, Stamp now) {
    constexpr std::uint32_t kLaterLife = 256;
    if (label.expiry == kNoExpiry) return false;
    return label.expiry == kUnknownExpiry ||
           (tick_of(now) + tick_of(kServerClockError) + 1 >= label.expiry &&
            tick_of(label.filled_at) < label.expiry + kLaterLife);
  }

  std::uint32_t page_of(std::uint32_t hash) const { return hash % pages_ << kLogPage; }
  std::uint32_t head_of(std::uint32_t hash) const {
    return page_of(hash) + ((hash >> 20) * kPageHeads >> 12);
  }
  std::uint32_t body_of(std::uint32_t hash) const { return page_of(hash) + kPageHeads; }
  DramWord read(std::uint32_t address) {
    return shell_.read_dram(owner_, address).value_or(DramWord{});
  }

  Shell& shell_;
  unsigned owner_;
  std::uint32_t pages_;
};

}  // namespace nicasim::model::memcached
