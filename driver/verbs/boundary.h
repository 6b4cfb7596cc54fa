// The ways in which libibverbs reports failure. No exception gets past them.
#pragma once

#include <cerrno>
#include <new>

#include "driver/base/cancellation.h"
#include "driver/verbs/connection.h"

namespace nicasim::verbs {

// 0, or an errno that is also stored.
template <typename Action>
int catch_failure(Action action) {
  try {
    action();
    return 0;
  } catch (const Failure& failure) {
    return errno = failure.error;
  } catch (const std::bad_alloc&) {
    return errno = ENOMEM;
  }
}

// The same, but no cancellation point, as a command to the kernel's driver is none.
template <typename Action>
int error_of(Action action) {
  const CancellationDeferred deferred;
  return catch_failure(action);
}

// 0, or -1 with errno.
template <typename Action>
int status_of(Action action) {
  return error_of(action) == 0 ? 0 : -1;
}

// The same for a wait, which a program may cancel. `action` must have nothing to destroy while it
// blocks: the library's private C++ runtime aborts if it has to clean up after a cancellation.
template <typename Action>
int status_of_wait(Action action) {
  return catch_failure(action) == 0 ? 0 : -1;
}

// The result, or null with errno.
template <typename Action>
auto result_of(Action action) {
  decltype(action()) result{};
  error_of([&] { result = action(); });
  return result;
}

}  // namespace nicasim::verbs
