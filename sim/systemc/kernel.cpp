#include "sim/systemc/kernel.h"

#include <exception>
#include <stdexcept>
#include <string_view>
#include <systemc>
#include <utility>

#include "sim/core/log.h"
#include "sim/core/model_fault.h"
#include "sim/systemc/sc_time.h"

// libsystemc refers to this even when the program brings its own main().
int sc_main(int /*argc*/, char** /*argv*/) {
  throw std::logic_error("SystemC's main() was linked in place of the program's");
}

namespace nicasim::systemc {
namespace {

using namespace sc_core;

std::string text_of(const sc_report& report) {
  const std::string_view type = report.get_msg_type();
  const std::string_view message = report.get_msg();
  if (type == SC_ID_SIMULATION_UNCAUGHT_EXCEPTION_) return std::string(message);
  return fmt::format("{}{}{}", type, message.empty() ? "" : ": ", message);
}

// A process's name begins with that of its top-level module.
std::string describe_failure(const sc_report& report) {
  const std::string_view process = report.get_process_name() ? report.get_process_name() : "";
  const std::string who =
      process.empty() ? "a module" : fmt::format("module {}", process.substr(0, process.find('.')));
  return fmt::format("{} failed at {}: {}", who, format_time(from_sc(report.get_time())),
                     text_of(report));
}

// SystemC would print on standard output, and abort the process for a failed sc_assert.
void handle_report(const sc_report& report, const sc_actions& actions) {
  if ((actions & (SC_THROW | SC_ABORT)) != 0) sc_report_handler::default_handler(report, SC_THROW);
  if ((actions & SC_DISPLAY) == 0 || report.get_msg_type() == std::string_view("/OSCI/SystemC")) {
    return;
  }
  log("at {}: {}{}", format_time(from_sc(report.get_time())),
      report.get_severity() == SC_INFO ? "" : "warning: ", text_of(report));
}

// The process in which the event queue runs.
class QueueProcess : public sc_module {
 public:
  SC_HAS_PROCESS(QueueProcess);

  explicit QueueProcess(const sc_module_name& name) : sc_module(name) {
    sc_report_handler::set_handler(handle_report);
    SC_METHOD(take_turn);
    sensitive << start_;
    dont_initialize();
  }

  void run(const Turn& turn) {
    if (turn_ != nullptr) throw std::logic_error("a callback tried to run the scheduler");
    if (stopped_) {
      while (turn(std::nullopt)) continue;
      return;
    }
    turn_ = &turn;
    start_.notify(SC_ZERO_TIME);
    guard([this] {
      // A module may pause the kernel too.
      while (turn_ != nullptr && sc_get_status() != SC_STOPPED) sc_start();
    });
    if (turn_ != nullptr) {
      fail(fmt::format("a module called sc_stop() at {}, but only nicasim may end a run",
                       format_time(from_sc(sc_time_stamp()))));
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  void stop() {
    if (!std::exchange(stopped_, true)) guard(sc_stop);
  }

 private:
  void take_turn() {
    if (sc_pending_activity_at_current_time()) return next_trigger(SC_ZERO_TIME);
    try {
      std::optional<Time> until_next_event;
      if (sc_pending_activity_at_future_time()) {
        until_next_event = from_sc(sc_time_to_pending_activity());
      }
      if (const auto delay = (*turn_)(until_next_event)) return next_trigger(to_sc(*delay));
    } catch (...) {
      // The kernel would turn it into an sc_report, and refuse to run again.
      failure_ = std::current_exception();
    }
    turn_ = nullptr;
    sc_pause();
  }

  void guard(const auto& action) {
    try {
      action();
    } catch (const sc_report& report) {
      fail(describe_failure(report));
    } catch (...) {
      fail("a module failed: " + describe_exception());
    }
  }

  [[noreturn]] void fail(const std::string& message) {
    stopped_ = true;
    turn_ = nullptr;
    throw ModelFault(message);
  }

  sc_event start_;
  const Turn* turn_ = nullptr;
  std::exception_ptr failure_;
  bool stopped_ = false;
};

// All schedulers of a process take turns with this one.
QueueProcess& queue_process() {
  static QueueProcess process("nicasim");
  return process;
}

}  // namespace

void prepare_kernel() {
  queue_process();
  // Once a time exists, SystemC refuses to change its resolution from a picosecond.
  std::ignore = sc_time(1, SC_PS);
}

std::string describe_exception() {
  try {
    throw;
  } catch (const sc_report& report) {
    return text_of(report);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

void elaborate() {
  try {
    sc_get_curr_simcontext()->initialize(/*no_crunch=*/true);
  } catch (...) {
    throw std::invalid_argument("the modules cannot start: " + describe_exception());
  }
}

void run_kernel(const Turn& turn) {
  queue_process().run(turn);
}

void stop_kernel() {
  queue_process().stop();
}

}  // namespace nicasim::systemc
