#include "sim/models/nic/control_port.h"

#include <fmt/core.h>

#include <sstream>

#include "sim/rtl/rtl_context.h"

namespace nicasim::nic {
namespace {

constexpr fpga::Cycle kLongestAccess = 100'000;
constexpr std::uint64_t kSlaveError = 2;  // and 3 is DECERR

}  // namespace

ControlPort::Access ControlPort::parse(const std::string& word) const {
  const std::size_t equals = word.find('=');
  const std::string place = word.substr(0, equals);
  Access access;
  if (equals != std::string::npos) access.value = Value::parse(word.substr(equals + 1));

  if (std::isdigit(static_cast<unsigned char>(word[0])) == 0) {
    access.port = access.value ? pins_.find_free_input(place) : pins_.find(place);
    if (access.value) access.port.check_fits(*access.value);
    return access;
  }
  const RegisterPins& bus = pins_.registers;
  if (!bus.awaddr) throw std::invalid_argument("the design has no AXI-Lite port");
  access.address = Value::parse(place);
  (access.value ? bus.awaddr : bus.araddr).check_fits(access.address);
  if (access.value) bus.wdata.check_fits(*access.value);
  return access;
}

void ControlPort::submit(std::string_view request, Reply reply) {
  std::deque<Access> accesses;
  std::istringstream words{std::string(request)};
  for (std::string word; words >> word;) {
    try {
      accesses.push_back(parse(word));
    } catch (const std::invalid_argument& error) {
      return reply(false, fmt::format("{}: {}", word, error.what()));
    }
  }
  if (accesses.empty()) return reply(true, "");
  requests_.push_back({std::move(accesses), std::move(reply)});
}

void ControlPort::drive(fpga::Cycle now) {
  for (const Pin& pin : to_lower_) pin.drive(false);
  to_lower_.clear();
  if (started_in_ || requests_.empty()) return;
  started_in_ = now;
  start(requests_.front().accesses.front());
}

void ControlPort::start(const Access& access) {
  const RegisterPins& bus = pins_.registers;
  if (access.port) {
    if (access.value) access.port.drive(*access.value);
  } else if (access.value) {
    bus.awaddr.drive(access.address);
    bus.wdata.drive(*access.value);
    bus.wstrb.drive_ones(bus.wstrb.width());
    for (const Pin& pin : {bus.awvalid, bus.wvalid, bus.bready}) pin.drive(true);
  } else {
    bus.araddr.drive(access.address);
    for (const Pin& pin : {bus.arvalid, bus.rready}) pin.drive(true);
  }
}

void ControlPort::sample(fpga::Cycle now) {
  if (!started_in_) return;
  const Access& access = requests_.front().accesses.front();
  if (access.port) return complete(access.value ? Pin() : access.port);
  follow_bus(access, now);
}

void ControlPort::follow_bus(const Access& access, fpga::Cycle now) {
  const RegisterPins& bus = pins_.registers;
  const bool writes = access.value.has_value();
  const Pin& answered = writes ? bus.bvalid : bus.rvalid;
  const Pin* awaited = &answered;
  const auto follow = [&](const Pin& valid, const Pin& ready) {
    if (!valid.is_high()) return;
    if (ready.is_high()) return to_lower_.push_back(valid);
    awaited = &ready;
  };
  follow(bus.wvalid, bus.wready);
  follow(bus.awvalid, bus.awready);
  follow(bus.arvalid, bus.arready);

  const auto subject = [&] {
    return fmt::format("the {} of {}", writes ? "write" : "read", access.address.to_string());
  };
  if (!answered.is_high()) {
    if (now - *started_in_ < kLongestAccess) return;
    throw fpga::RtlFault(fmt::format("{}, cycle {}: {} has kept {} waiting since cycle {}", nic_,
                                     now, awaited->name(), subject(), *started_in_));
  }
  if (awaited != &answered) {
    throw fpga::RtlFault(fmt::format("{}, cycle {}: {} answers {} before {} has accepted it", nic_,
                                     now, answered.name(), subject(), awaited->name()));
  }
  to_lower_.push_back(writes ? bus.bready : bus.rready);
  const std::uint64_t response = (writes ? bus.bresp : bus.rresp).number();
  if (response < kSlaveError) return complete(writes ? Pin() : bus.rdata);
  end_request(false, fmt::format("{} ended with {} in cycle {}", subject(),
                                 response == kSlaveError ? "SLVERR" : "DECERR", now));
}

void ControlPort::complete(const Pin& result) {
  Request& request = requests_.front();
  if (result) request.answer += Value(result.bytes()).to_string() + '\n';
  request.accesses.pop_front();
  started_in_.reset();
  if (request.accesses.empty()) end_request(true, request.answer);
}

void ControlPort::end_request(bool succeeded, const std::string& text) {
  requests_.front().reply(succeeded, text);
  requests_.pop_front();
  started_in_.reset();
}

}  // namespace nicasim::nic
