// The linker sends the runtime's calls of fflush, fclose and mmap here. The writer flushes each
// file before it maps it.
#include "sim/rtl/runtime/write_watch.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdio>

namespace {

int* watched_error = nullptr;

}  // namespace

void nicasim::fpga::note_write(bool failed) {
  if (failed && watched_error != nullptr && *watched_error == 0) {
    *watched_error = errno != 0 ? errno : EIO;
  }
}

nicasim::fpga::WriteWatch::WriteWatch(int& error) {
  watched_error = &error;
}

nicasim::fpga::WriteWatch::~WriteWatch() {
  watched_error = nullptr;
}

extern "C" {

decltype(std::fflush) __real_fflush;
decltype(std::fclose) __real_fclose;
decltype(::mmap) __real_mmap;

int __wrap_fflush(std::FILE* file) {
  const int result = __real_fflush(file);
  nicasim::fpga::note_write(file != nullptr && std::ferror(file) != 0);
  return result;
}

int __wrap_fclose(std::FILE* file) {
  __wrap_fflush(file);
  const int result = __real_fclose(file);
  nicasim::fpga::note_write(result != 0);
  return result;
}

// Zeros stand in for a file that may be shorter than the writer thinks.
void* __wrap_mmap(void* address, std::size_t size, int rights, int flags, int fd, off_t offset) {
  if (watched_error != nullptr && *watched_error != 0) {
    return __real_mmap(address, size, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  return __real_mmap(address, size, rights, flags, fd, offset);
}

}  // extern "C"
