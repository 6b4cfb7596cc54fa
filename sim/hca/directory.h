#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <unordered_map>

namespace nicasim::hca {

// Finds objects by the 24-bit numbers that name them on the wire. A number comes round again only
// after all the others, so that packets meant for a dead object do not reach a new one.
template <typename Object>
class Directory {
 public:
  // Lists an object for as long as it lives.
  class Entry {
   public:
    // Takes the next free number, unless one is given. Throws std::logic_error if that is taken.
    Entry(Directory& directory, Object& object, std::optional<std::uint32_t> number = {})
        : directory_(directory),
          number_(number ? directory.add(object, *number) : directory.add(object)) {}
    Entry(const Entry&) = delete;
    ~Entry() { directory_.objects_.erase(number_); }

    std::uint32_t number() const { return number_; }

   private:
    Directory& directory_;
    std::uint32_t number_;
  };

  Object* find(std::uint32_t number) const {
    const auto found = objects_.find(number);
    return found == objects_.end() ? nullptr : found->second;
  }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  // Low QP numbers are for management, and the highest means multicast.
  static constexpr std::uint32_t kFirst = 17;
  static constexpr std::uint32_t kLast = 0xfffffe;

  std::uint32_t add(Object& object) {
    do {
      latest_ = latest_ == kLast ? kFirst : latest_ + 1;
    } while (!objects_.emplace(latest_, &object).second);
    return latest_;
  }

  std::uint32_t add(Object& object, std::uint32_t number) {
    if (!objects_.emplace(number, &object).second) throw std::logic_error("a number is in use");
    return number;
  }

  std::unordered_map<std::uint32_t, Object*> objects_;
  std::uint32_t latest_ = kLast;
};

}  // namespace nicasim::hca
