#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>
#include <type_traits>

namespace nicasim::trace {

// A buffered file that never fails silently: every failure, a full disk included, throws a
// std::system_error that names it.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void write(const void* data, std::size_t size);
  void write(std::string_view text) { write(text.data(), text.size()); }

  // In this machine's byte order.
  template <typename T>
  void write_struct(const T& value) {
    static_assert(std::has_unique_object_representations_v<T>, "padding would leak into the file");
    write(&value, sizeof value);
  }

  void flush();
  // The destructor closes too, but cannot report a failure.
  void close();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace nicasim::trace
