#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sim/models/nic/pinout.h"
#include "sim/rtl/model.h"

namespace nicasim::nic {

// Does for programs what a driver does: reads and writes the design's registers and spare ports.
class ControlPort {
 public:
  // `text` is a line for each value read, or the cause of the failure.
  using Reply = std::function<void(bool succeeded, const std::string& text)>;

  ControlPort(std::string nic, const Pinout& pins) : nic_(std::move(nic)), pins_(pins) {}

  // A request is words: ADDRESS or PORT reads, and with =VALUE writes. They are carried out in
  // order, a port taking one cycle, and none is if any is malformed.
  void submit(std::string_view request, Reply reply);
  bool empty() const { return requests_.empty(); }

  // Before the clock rises. Throws fpga::RtlFault if the bus hangs.
  void sample(fpga::Cycle now);
  // After it.
  void drive(fpga::Cycle now);

 private:
  struct Access {
    Pin port;  // or else:
    Value address;
    std::optional<Value> value;
  };
  struct Request {
    std::deque<Access> accesses;
    Reply reply;
    std::string answer;
  };

  Access parse(const std::string& word) const;
  void start(const Access& access);
  void follow_bus(const Access& access, fpga::Cycle now);
  void complete(const Pin& result);
  void end_request(bool succeeded, const std::string& text);

  std::string nic_;
  const Pinout& pins_;
  std::deque<Request> requests_;
  std::optional<fpga::Cycle> started_in_;
  std::vector<Pin> to_lower_;
};

}  // namespace nicasim::nic
