// Verilator's FST writer ignores a full disk, and then crashes on the files that it maps.
#pragma once

namespace nicasim::fpga {

// While one lives, the writer's first failure is made harmless, and its errno is left in `error`.
class WriteWatch {
 public:
  explicit WriteWatch(int& error);
  WriteWatch(const WriteWatch&) = delete;
  ~WriteWatch();
};

// For the writer to call, with errno set if it failed.
void note_write(bool failed);

}  // namespace nicasim::fpga
