#include "host/libnica/fork_safe_mutex.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <new>

#include "host/libnica/failure.h"

namespace nicasim::libnica {

struct ForkSafeMutex::Shared {
  pthread_mutex_t mutex;
  bool abandoned;
};

ForkSafeMutex::ForkSafeMutex() {
  void* memory =
      ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail(errno);
  shared_ = new (memory) Shared{};

  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&shared_->mutex, &attributes);
  ::pthread_mutexattr_destroy(&attributes);
}

// The mutex is not destroyed, since another process may still be using it.
ForkSafeMutex::~ForkSafeMutex() {
  ::munmap(shared_, sizeof(Shared));
}

void ForkSafeMutex::lock() {
  int error = ::pthread_mutex_lock(&shared_->mutex);
  if (error == EOWNERDEAD) {
    shared_->abandoned = true;
    error = ::pthread_mutex_consistent(&shared_->mutex);
  }
  if (error != 0) fail(error);
}

void ForkSafeMutex::unlock() {
  ::pthread_mutex_unlock(&shared_->mutex);
}

bool ForkSafeMutex::abandoned() const {
  return shared_->abandoned;
}

}  // namespace nicasim::libnica
