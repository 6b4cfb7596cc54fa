#pragma once

#include <chrono>
#include <csignal>
#include <string>

#include "driver/base/unique_fd.h"

namespace nicasim::testbed {

// Some senders, such as timeout(1), deliver one request twice within this time.
inline constexpr std::chrono::milliseconds kSignalEcho{200};

// As under nohup.
bool ignores_hangups();

// Turns SIGCHLD and the signals that ask a program to end into a descriptor, for the rest of the
// process's life. Signals that a failed write would raise are blocked too, so the write fails.
class Signals {
 public:
  Signals();

  int fd() const { return fd_.get(); }
  // The next pending signal, or 0.
  int take();

  // For a child that is about to execute another program.
  static void unblock_all();

 private:
  UniqueFd fd_;
};

// "SIGTERM"
std::string signal_name(int signal);

// Ends the process as the signal would have, so that a calling shell stops its script too.
[[noreturn]] void die_of(int signal);

}  // namespace nicasim::testbed
