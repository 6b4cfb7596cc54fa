// Replaces the timed waits that lose nothing when they time out, and so can simply be made again.

#include <aio.h>
#include <mqueue.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/sem.h>
#include <threads.h>

#include <csignal>

#include "driver/clock/deadline.h"
#include "driver/clock/interpose.h"

namespace nicasim::clock {

NICASIM_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                           const timespec* time) noexcept {
  return wait_until(clock, time, returns(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(pthread_mutex_clocklock)(mutex, clock, end);
  });
}

NICASIM_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

NICASIM_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* time) {
  return wait_until(CLOCK_REALTIME, time, returns(thrd_timedout),
                    [&](const timespec* end) { return NICASIM_STOCK(mtx_timedlock)(mutex, end); });
}

NICASIM_EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                              const timespec* time) noexcept {
  return wait_until(clock, time, returns(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(pthread_rwlock_clockrdlock)(lock, clock, end);
  });
}

NICASIM_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock,
                                              const timespec* time) noexcept {
  return pthread_rwlock_clockrdlock(lock, CLOCK_REALTIME, time);
}

NICASIM_EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                              const timespec* time) noexcept {
  return wait_until(clock, time, returns(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(pthread_rwlock_clockwrlock)(lock, clock, end);
  });
}

NICASIM_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock,
                                              const timespec* time) noexcept {
  return pthread_rwlock_clockwrlock(lock, CLOCK_REALTIME, time);
}

NICASIM_EXPORT int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                        const timespec* time) {
  return wait_until(clock, time, returns(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(pthread_clockjoin_np)(thread, result, clock, end);
  });
}

NICASIM_EXPORT int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* time) {
  return pthread_clockjoin_np(thread, result, CLOCK_REALTIME, time);
}

NICASIM_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return wait_until(clock, time, fails_with(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(sem_clockwait)(semaphore, clock, end);
  });
}

NICASIM_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

NICASIM_EXPORT int mq_timedsend(mqd_t queue, const char* message, size_t size, unsigned priority,
                                const timespec* time) {
  return wait_until(CLOCK_REALTIME, time, fails_with(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(mq_timedsend)(queue, message, size, priority, end);
  });
}

NICASIM_EXPORT ssize_t mq_timedreceive(mqd_t queue, char* message, size_t size, unsigned* priority,
                                       const timespec* time) {
  return wait_until(CLOCK_REALTIME, time, fails_with(ETIMEDOUT), [&](const timespec* end) {
    return NICASIM_STOCK(mq_timedreceive)(queue, message, size, priority, end);
  });
}

NICASIM_EXPORT int sigtimedwait(const sigset_t* signals, siginfo_t* details,
                                const timespec* timeout) {
  return wait_for(timeout, fails_with(EAGAIN), [&](const timespec* limit) {
    return NICASIM_STOCK(sigtimedwait)(signals, details, limit);
  });
}

NICASIM_EXPORT int aio_suspend(const aiocb* const requests[], int count, const timespec* timeout) {
  return wait_for(timeout, fails_with(EAGAIN), [&](const timespec* limit) {
    return NICASIM_STOCK(aio_suspend)(requests, count, limit);
  });
}

NICASIM_EXPORT int semtimedop(int set, sembuf* operations, size_t count,
                              const timespec* timeout) noexcept {
  // An operation that must not wait fails with the same error as a timeout.
  const auto is_timeout = [&](int result) {
    return fails_with(EAGAIN)(result) &&
           std::none_of(operations, operations + count, [](const sembuf& operation) {
             return (operation.sem_flg & IPC_NOWAIT) != 0;
           });
  };
  return wait_for(timeout, is_timeout, [&](const timespec* limit) {
    return NICASIM_STOCK(semtimedop)(set, operations, count, limit);
  });
}

}  // namespace nicasim::clock
