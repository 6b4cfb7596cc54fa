// Inside the library a failure is a std::system_error. nica.cpp turns it into errno.
#pragma once

#include <system_error>

namespace nicasim::libnica {

[[noreturn]] inline void fail(int error) {
  throw std::system_error(error, std::generic_category());
}

}  // namespace nicasim::libnica
