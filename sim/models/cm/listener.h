#pragma once

#include <sys/types.h>

#include <cstdint>

namespace nicasim::cm {

// A port on which a program waits for requests.
struct Listener {
  pid_t process;
  std::uint16_t port;

  bool operator==(const Listener&) const = default;
};

}  // namespace nicasim::cm
