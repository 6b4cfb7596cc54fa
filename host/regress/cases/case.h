// What the cases share. A case expects what every correct device does, and observes what correct
// devices may differ in, so that a comparison shows it.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "host/regress/target.h"

namespace nicasim::regress {

inline std::string error_name(int error) {
  const char* const name = ::strerrorname_np(std::abs(error));
  return error == 0 ? "accepted" : name != nullptr ? name : std::to_string(error);
}

inline testing::AssertionResult same(const Bytes& actual, const Bytes& expected) {
  const auto [left, right] =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  if (left == actual.end() && right == expected.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the data differs at byte " << left - actual.begin();
}

class Case : public testing::Test {
 protected:
  static void observe(const std::string& name, const std::string& value) {
    RecordProperty(name, value);
  }

  connect::Deadline deadline() const { return connect::Deadline(target_.options().timeout); }
  ibv_wc next_send(End& end) const { return end.resources().sends().next(deadline()); }
  ibv_wc next_receive(End& end) const { return end.resources().receives().next(deadline()); }

  // Posts a request and gives its completion.
  ibv_wc perform(End& end, const ibv_send_wr& request, const std::vector<ibv_sge>& list) const {
    connect::check_status(end.post_send(request, list), "cannot post a send");
    return next_send(end);
  }

  Target& target_ = Target::current();
  Peer& peer_ = target_.peer();
  const ibv_device_attr& device_ = target_.device().orig_attr;
};

}  // namespace nicasim::regress
