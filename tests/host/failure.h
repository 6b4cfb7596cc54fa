#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <system_error>

namespace nicasim {

// Whether `action` throws this error number with `text` in its message.
inline testing::AssertionResult fails(int error, const std::string& text,
                                      const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& thrown) {
    const bool matches =
        thrown.code().value() == error && std::string(thrown.what()).find(text) != text.npos;
    return testing::AssertionResult(matches) << "it threw: " << thrown.what();
  }
  return testing::AssertionFailure() << "it did not throw";
}

}  // namespace nicasim
