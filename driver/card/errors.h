#pragma once

#include <stdexcept>
#include <string>

namespace nicasim::card {

// A request that was turned down and changed nothing. The client gets the errno; the text is for
// the log.
class Refusal : public std::runtime_error {
 public:
  Refusal(int error, const std::string& reason) : std::runtime_error(reason), error_(error) {}
  int error() const { return error_; }

 private:
  int error_;
};

// The card cannot be reached, or its state is no longer known. Nothing more can be done with it.
class CardLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace nicasim::card
