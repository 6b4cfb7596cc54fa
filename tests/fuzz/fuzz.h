// What the fuzz targets share. Each defines `run` and `seeds`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/base/unique_fd.h"

namespace nicasim::fuzz {

using Buffer = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;

// Gives the product one input. A crash, a leak, a hang or an exception that escapes is a finding.
void run(View input);

// Valid inputs, from which the fuzzer starts.
std::vector<Buffer> seeds();

// Ends the program with a finding unless the promise `holds`.
void check(bool holds, std::string_view promise);

// A target with state takes its input as a script of these.
struct Step {
  std::uint8_t kind;
  Buffer body;  // an allocation of its own, so that a read past it is caught

  // Takes a value off the front of the body. Missing bytes are zeros.
  template <typename Value>
  Value take() {
    Value value{};
    const std::size_t size = std::min(sizeof value, body.size());
    std::copy_n(body.begin(), size, reinterpret_cast<std::uint8_t*>(&value));
    body = Buffer(body.begin() + size, body.end());
    return value;
  }
};

// A marker parts the steps. With lengths instead, one inserted byte would garble all that follow.
std::vector<Step> steps_of(View script);
Buffer script_of(const std::vector<Step>& steps);

// The bytes of each part in turn: of a container's elements, or of a plain value.
template <typename... Parts>
Buffer join(const Parts&... parts) {
  Buffer bytes;
  const auto append = [&]<typename Part>(const Part& part) {
    if constexpr (requires { part.data(); }) {
      const auto* start = reinterpret_cast<const std::uint8_t*>(part.data());
      bytes.insert(bytes.end(), start, start + part.size() * sizeof *part.data());
    } else {
      const auto* start = reinterpret_cast<const std::uint8_t*>(&part);
      bytes.insert(bytes.end(), start, start + sizeof part);
    }
  };
  (append(parts), ...);
  return bytes;
}

// For readers and writers that take a path.
class MemoryFile {
 public:
  explicit MemoryFile(View content = {});

  std::string path() const { return "/proc/self/fd/" + std::to_string(fd_.get()); }
  Buffer content() const;

 private:
  UniqueFd fd_;
};

}  // namespace nicasim::fuzz
