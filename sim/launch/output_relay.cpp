#include "sim/launch/output_relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "sim/core/system_error.h"
#include "sim/launch/text_file.h"

namespace nicasim::testbed {
namespace {

constexpr const char* kFailure = "cannot open a pseudo-terminal for --ready output:";
// More than a pseudo-terminal holds, yet a bound on a command that never stops writing.
constexpr int kMostWaitingBlocks = 64;

}  // namespace

OutputRelay::OutputRelay(EventLoop& loop, int destination, std::string awaited)
    : loop_(loop),
      destination_(destination),
      awaited_(std::move(awaited)),
      output_(checked_fd(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), kFailure)) {
  checked(::unlockpt(output_.get()), kFailure);
  input_ = checked_fd(::ioctl(output_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), kFailure);
  termios settings{};
  checked(::tcgetattr(input_.get(), &settings), kFailure);
  ::cfmakeraw(&settings);
  checked(::tcsetattr(input_.get(), TCSANOW, &settings), kFailure);
  loop_.watch(output_.get(), [this] { pass_on_some(); });
}

OutputRelay::~OutputRelay() {
  pass_on_waiting_output();
  loop_.unwatch(output_.get());
}

void OutputRelay::pass_on_waiting_output() {
  for (int block = 0; block < kMostWaitingBlocks && pass_on_some();) ++block;
}

bool OutputRelay::pass_on_some() {
  std::array<char, 4096> block;
  const ssize_t size = ::read(output_.get(), block.data(), block.size());
  if (size < 0 && errno == EAGAIN) return false;
  const std::string_view text(block.data(), std::max<ssize_t>(size, 0));
  if (!seen_) {
    tail_ += text;
    seen_ = tail_.find(awaited_) != std::string::npos;
    tail_.erase(0, tail_.size() - std::min(tail_.size(), awaited_.size()));
  }
  if (!text.empty() && write_all(destination_, text)) return true;
  // Closing makes the command's next write fail, as the destination's would have.
  loop_.unwatch(output_.get());
  output_.reset();
  return false;
}

}  // namespace nicasim::testbed
