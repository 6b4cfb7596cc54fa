// The trap on the cycle counter outlives exec. The verbs library, which is preloaded before this
// one, brings every way to start a program down to these.

#include <spawn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "driver/clock/cycle_counter.h"
#include "driver/clock/interpose.h"

namespace {

using Words = char* const*;

template <typename Function, typename... Arguments>
auto untrapped(Function* function, Arguments... arguments) {
  const nicasim::clock::Untrapped meanwhile;
  return function(arguments...);
}

}  // namespace

NICASIM_EXPORT int execve(const char* path, Words words, Words environment) noexcept {
  return untrapped(NICASIM_STOCK(execve), path, words, environment);
}

NICASIM_EXPORT int execvpe(const char* name, Words words, Words environment) noexcept {
  return untrapped(NICASIM_STOCK(execvpe), name, words, environment);
}

NICASIM_EXPORT int fexecve(int file, Words words, Words environment) noexcept {
  return untrapped(NICASIM_STOCK(fexecve), file, words, environment);
}

NICASIM_EXPORT int posix_spawn(pid_t* child, const char* path,
                               const posix_spawn_file_actions_t* actions,
                               const posix_spawnattr_t* attributes, Words words,
                               Words environment) {
  return untrapped(NICASIM_STOCK(posix_spawn), child, path, actions, attributes, words,
                   environment);
}

NICASIM_EXPORT int posix_spawnp(pid_t* child, const char* name,
                                const posix_spawn_file_actions_t* actions,
                                const posix_spawnattr_t* attributes, Words words,
                                Words environment) {
  return untrapped(NICASIM_STOCK(posix_spawnp), child, name, actions, attributes, words,
                   environment);
}

NICASIM_EXPORT int system(const char* command) {
  return untrapped(NICASIM_STOCK(system), command);
}

NICASIM_EXPORT FILE* popen(const char* command, const char* mode) {
  return untrapped(NICASIM_STOCK(popen), command, mode);
}
