#pragma once

#include <ctime>
#include <optional>

namespace nicasim::manager {

// While it lives, a system call of this thread that closes a socket does not linger, whatever
// SO_LINGER says, even if the socket lies in the queue of another. The kernel stops lingering for
// any signal, so a timer sends a harmless one. Other calls that block meanwhile may give EINTR.
class NoLingering {
 public:
  NoLingering() noexcept;
  NoLingering(const NoLingering&) = delete;
  NoLingering& operator=(const NoLingering&) = delete;
  ~NoLingering();

 private:
  std::optional<timer_t> timer_;
};

}  // namespace nicasim::manager
