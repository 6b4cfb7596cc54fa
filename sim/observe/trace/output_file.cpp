#include "sim/observe/trace/output_file.h"

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace nicasim::trace {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe"), std::fclose) {
  if (!file_) fail();
}

void OutputFile::write(const void* data, std::size_t size) {
  if (!file_) throw std::logic_error("writing to " + path_.string() + " after closing it");
  if (size != 0 && ::fwrite_unlocked(data, 1, size, file_.get()) != size) fail();
}

void OutputFile::flush() {
  if (file_ && std::fflush(file_.get()) != 0) fail();
}

void OutputFile::close() {
  if (file_ && std::fclose(file_.release()) != 0) fail();
}

void OutputFile::fail() const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace nicasim::trace
