#include "sim/run/interface/interface_port.h"

#include <cerrno>
#include <utility>

namespace nicasim::testbed {
namespace {

constexpr Time kLongestBacklog = std::chrono::milliseconds(2);  // 25 MB at 100 Gb/s
constexpr int kReadsPerTurn = 64;                               // a flood must not stop the clock

}  // namespace

InterfacePort::InterfacePort(Scheduler& scheduler, Interface interface, Transmitter& inward)
    : scheduler_(scheduler),
      interface_(std::move(interface)),
      inward_(inward),
      changes_watch_(
          scheduler.watch(interface_.changes_fd(), [this] { interface_.check_link(); })) {
  inward_.on_resume([this] { start_reading(); });
  start_reading();
}

void InterfacePort::receive(Frame frame) {
  const int error = interface_.write(frame.bytes);
  ++(error == 0 ? tx_.delivered : error == EMSGSIZE ? tx_.too_long : tx_.refused);
}

Counters InterfacePort::counters() {
  rx_.socket_full += interface_.take_overruns();
  rx_.sent = rx_.delivered + rx_.socket_full + rx_.queue_full + rx_.unknown_offload;
  tx_.sent = tx_.delivered + tx_.too_long + tx_.refused;
  return counters_of(rx_, tx_);
}

void InterfacePort::start_reading() {
  if (!frames_watch_)
    frames_watch_ = scheduler_.watch(interface_.frames_fd(), [this] { read_some(); });
}

void InterfacePort::read_some() {
  if (inward_.paused()) return frames_watch_.reset();
  for (int count = 0; count < kReadsPerTurn; ++count) {
    const std::optional<Interface::Arrival> arrival = interface_.read();
    if (!arrival) return;
    auto frames = wire::undo_offloads(arrival->frame, arrival->offloads);
    if (frames.empty()) ++rx_.unknown_offload;
    for (auto& bytes : frames) pass_inward({.bytes = std::move(bytes)});
  }
  // The kernel's count has 32 bits, which a long flood would fill.
  rx_.socket_full += interface_.take_overruns();
}

void InterfacePort::pass_inward(Frame frame) {
  if (inward_.free_at() > scheduler_.now() + kLongestBacklog) {
    ++rx_.queue_full;
    return;
  }
  // A virtual interface does not pad.
  if (frame.bytes.size() < kPaddedFrameBytes) frame.bytes.resize(kPaddedFrameBytes);
  ++rx_.delivered;
  inward_.send(std::move(frame), scheduler_.now());
}

}  // namespace nicasim::testbed
