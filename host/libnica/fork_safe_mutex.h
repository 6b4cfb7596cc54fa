#pragma once

namespace nicasim::libnica {

// A mutex that forked children share with their parent, and that outlives a holder's death.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

  void lock();
  void unlock();

  // Whether a holder ever died, leaving what the mutex guards half done. Ask while holding it.
  bool abandoned() const;

 private:
  struct Shared;
  Shared* shared_;
};

}  // namespace nicasim::libnica
