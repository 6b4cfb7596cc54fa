// The library reports every failure as a std::system_error whose text names the cause.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace nicasim::connect {

[[noreturn]] inline void fail(int error, const std::string& cause) {
  throw std::system_error(error, std::generic_category(), cause);
}

// For calls that set errno.
inline void check(bool succeeded, const char* failure) {
  if (const int error = errno; !succeeded) fail(error, failure);
}

// For verbs that return an error number.
inline void check_status(int error, const char* failure) {
  if (error != 0) fail(error > 0 ? error : errno, failure);
}

}  // namespace nicasim::connect
