#pragma once

#include <cerrno>

namespace nicasim::cm {

// Carries the errno of a command that cannot be done back to the program.
struct Refusal {
  int error;
};

inline void require(bool condition, int error = EINVAL) {
  if (!condition) throw Refusal{error};
}

}  // namespace nicasim::cm
