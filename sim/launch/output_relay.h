#pragma once

#include <string>

#include "driver/base/unique_fd.h"
#include "sim/launch/event_loop.h"

namespace nicasim::testbed {

// Passes a command's output on unchanged, and looks for a text in it. The command writes to a
// pseudo-terminal, because stdio would hold lines back from a pipe.
class OutputRelay {
 public:
  OutputRelay(EventLoop& loop, int destination, std::string awaited);
  // Passes on what is left.
  ~OutputRelay();

  // The end for the command.
  UniqueFd take_input() { return std::move(input_); }
  bool has_seen_text() const { return seen_; }
  void pass_on_waiting_output();

 private:
  bool pass_on_some();

  EventLoop& loop_;
  int destination_;
  std::string awaited_;
  UniqueFd input_;
  UniqueFd output_;
  std::string tail_;  // the text may be split between two reads
  bool seen_ = false;
};

}  // namespace nicasim::testbed
