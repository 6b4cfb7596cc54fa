// Turns failed system calls into exceptions that say what was being done.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "driver/base/unique_fd.h"

namespace nicasim {

[[noreturn]] inline void throw_errno(std::string_view failure) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string(failure));
}

template <typename Result>
Result checked(Result result, std::string_view failure) {
  if (result < 0) throw_errno(failure);
  return result;
}

inline UniqueFd checked_fd(int fd, std::string_view failure) {
  return UniqueFd(checked(fd, failure));
}

}  // namespace nicasim
