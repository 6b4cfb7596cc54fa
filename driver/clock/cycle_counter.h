// Simulated time for programs that read x86's cycle counter, as perftest does. The kernel can make
// that instruction fault, and a signal handler then stands in for it.
#pragma once

namespace nicasim::clock {

// For this thread and those that it starts. Does nothing on other processors.
void trap_cycle_counter();

// Lifts the trap while another program is started, whose loader would die of it.
class Untrapped {
 public:
  Untrapped();
  Untrapped(const Untrapped&) = delete;
  ~Untrapped();

 private:
  bool was_trapped_;
};

}  // namespace nicasim::clock
