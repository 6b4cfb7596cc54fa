#pragma once

#include <pthread.h>

namespace nicasim {

// While it lives, pthread_cancel waits. A thread cancelled between a request and its reply would
// leave the connection out of step, and one cancelled in a destructor would end the process.
class CancellationDeferred {
 public:
  CancellationDeferred() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  CancellationDeferred(const CancellationDeferred&) = delete;
  CancellationDeferred& operator=(const CancellationDeferred&) = delete;
  ~CancellationDeferred() { ::pthread_setcancelstate(previous_, nullptr); }

 private:
  int previous_ = 0;
};

}  // namespace nicasim
