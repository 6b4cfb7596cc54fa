#include "sim/observe/trace/input_file.h"

#include <zlib.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace nicasim::trace {
namespace {

ssize_t read_unpacked(void* cookie, char* buffer, std::size_t size) {
  auto* const source = static_cast<gzFile>(cookie);
  const int count = ::gzread(source, buffer, static_cast<unsigned>(size));
  if (count >= 0) return count;
  int cause = Z_OK;
  ::gzerror(source, &cause);
  if (cause == Z_BUF_ERROR) return 0;  // the packed stream stops short
  if (cause != Z_ERRNO) errno = EBADMSG;
  return -1;
}

int close_unpacked(void* cookie) {
  return ::gzclose(static_cast<gzFile>(cookie)) == Z_OK ? 0 : EOF;
}

}  // namespace

InputFile open_input(const std::filesystem::path& path) {
  gzFile source = ::gzopen(path.c_str(), "rbe");
  if (source == nullptr) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot read " + path.string());
  }
  InputFile file(::fopencookie(source, "r", {.read = read_unpacked, .close = close_unpacked}),
                 std::fclose);
  if (!file) {
    ::gzclose(source);
    throw std::bad_alloc();
  }
  return file;
}

}  // namespace nicasim::trace
