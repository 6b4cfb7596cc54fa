// Every way to start a program, since the trap on the cycle counter outlives exec. Within the C
// library these call each other directly, so each needs replacing.

#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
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

// Passes an execl's arguments on as a vector. It is on the stack, as a forked child needs.
template <typename Execute>
int with_vector(const char* first, va_list* rest, Execute execute) {
  va_list counting;
  va_copy(counting, *rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counting, char*)) ++count;
  va_end(counting);

  auto** words = static_cast<const char**>(alloca(count * sizeof(char*)));
  words[0] = first;
  for (std::size_t index = 1; index < count; ++index) words[index] = va_arg(*rest, char*);
  const int result = execute(const_cast<Words>(words));
  va_end(*rest);
  return result;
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

NICASIM_EXPORT int execv(const char* path, Words words) noexcept {
  return execve(path, words, environ);
}

NICASIM_EXPORT int execvp(const char* name, Words words) noexcept {
  return execvpe(name, words, environ);
}

NICASIM_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_vector(first, &rest, [&](Words words) { return execv(path, words); });
}

NICASIM_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_vector(first, &rest, [&](Words words) { return execvp(name, words); });
}

NICASIM_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_vector(first, &rest,
                     [&](Words words) { return execve(path, words, va_arg(rest, Words)); });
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
