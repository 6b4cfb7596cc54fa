// For libraries that replace functions of the C library.
#pragma once

#include <dlfcn.h>

#include <atomic>

#define NICASIM_EXPORT extern "C" [[gnu::visibility("default")]]

namespace nicasim::preload {

// The function that a hook hides. Other libraries' constructors may call it before ours has run.
template <typename Function>
class Next {
 public:
  explicit constexpr Next(const char* name) : name_(name) {}

  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name_));
    return function_;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace nicasim::preload
