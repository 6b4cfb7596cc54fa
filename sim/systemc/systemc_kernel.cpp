#include "sim/systemc/systemc_kernel.h"

#include <exception>
#include <stdexcept>
#include <systemc>
#include <utility>

// libsystemc refers to this even when the program brings its own main().
int sc_main(int /*argc*/, char** /*argv*/) {
  throw std::logic_error("SystemC's main() was linked in place of the program's");
}

namespace nicasim {
namespace {

using Step = std::function<std::optional<Time>()>;

class Stepper : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Stepper);

  explicit Stepper(const sc_core::sc_module_name& name) : sc_module(name) {
    SC_METHOD(take_step);
    sensitive << start_;
    dont_initialize();
  }

  void run(const Step& step) {
    if (step_ != nullptr) throw std::logic_error("a callback tried to run the scheduler");
    step_ = &step;
    start_.notify(sc_core::SC_ZERO_TIME);
    sc_core::sc_start();
    step_ = nullptr;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void take_step() {
    try {
      if (const std::optional<Time> delay = (*step_)()) {
        // SystemC's default resolution is a picosecond, like Time's.
        next_trigger(sc_core::sc_time::from_value(delay->count()));
        return;
      }
    } catch (...) {
      // The kernel would turn it into an sc_report, and refuse to run again.
      failure_ = std::current_exception();
    }
    sc_core::sc_pause();
  }

  sc_core::sc_event start_;
  const Step* step_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace

void run_in_systemc(const Step& step) {
  // SystemC elaborates once per process, so all schedulers take turns with one module.
  static Stepper stepper("nicasim");
  stepper.run(step);
}

}  // namespace nicasim
