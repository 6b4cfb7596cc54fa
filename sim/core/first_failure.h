#pragma once

#include <exception>

namespace nicasim {

// For steps that must all be tried, such as completing several files.
class FirstFailure {
 public:
  template <typename Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const std::exception&) {
      if (!first_) first_ = std::current_exception();
    }
  }

  bool has_failed() const { return first_ != nullptr; }

  void rethrow() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

}  // namespace nicasim
