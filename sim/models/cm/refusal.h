#pragma once

#include <cerrno>

namespace nicasim::cm {

// Carries the errno of a command that cannot be done back to the program.
struct Refusal {
  int error;
  const char* explanation;  // for the log; null where a refusal is the usual answer
};

inline void require(bool condition, const char* explanation, int error = EINVAL) {
  if (!condition) throw Refusal{error, explanation};
}

}  // namespace nicasim::cm
