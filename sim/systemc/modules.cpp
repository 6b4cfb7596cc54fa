#include "sim/systemc/modules.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <iostream>
#include <set>
#include <stdexcept>

#include "sim/systemc/cable_transactor.h"
#include "sim/systemc/host_bus_transactors.h"
#include "sim/systemc/kernel.h"
#include "sim/systemc/memory_transactor.h"
#include "sim/systemc/register_transactors.h"
#include "sim/systemc/sc_time.h"
#include "sim/systemc/tracer.h"

namespace nicasim::systemc {
namespace {

const ModuleEntry& load_entry(const std::filesystem::path& path) {
  // Never unloaded: the kernel keeps pointers into a module's code.
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::invalid_argument(fmt::format("cannot load {}", ::dlerror()));
  const auto* entry = static_cast<const ModuleEntry*>(::dlsym(library, "nicasim_module"));
  if (entry == nullptr) {
    throw std::invalid_argument(path.string() + " is a library, but has no NICASIM_MODULE()");
  }
  if (entry->version != kModuleVersion) {
    throw std::invalid_argument(path.string() + " was built for another nicasim: rebuild it");
  }
  return *entry;
}

std::uint64_t parse_unsigned(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), value, is_hex ? 16 : 10);
  if (error == std::errc() && end == text.end()) return value;
  throw std::invalid_argument(fmt::format("'{}' is not a whole number", text));
}

}  // namespace

// One module, with what it has asked for.
class Modules::Instance final : public ModuleContext {
 public:
  Instance(Modules& owner, SystemcScheduler& scheduler, ModuleSpec spec)
      : owner_(owner), scheduler_(scheduler), spec_(std::move(spec)), host_(find_host()) {}

  void construct() {
    if (sc_core::sc_find_object(spec_.name.c_str()) != nullptr ||
        std::ranges::count(owner_.hosts_, spec_.name, &HostSeams::host) != 0) {
      throw std::invalid_argument("that name is taken: give it another, as in PATH,name=other");
    }
    module_ = load_entry(spec_.path).make(spec_.name.c_str(), *this);
    for (const auto& [name, value] : spec_.parameters) {
      if (known_parameters_.contains(name)) continue;
      throw std::invalid_argument(fmt::format("it has no parameter '{}', only {}", name,
                                              fmt::join(known_parameters_, ", ")));
    }
  }

  const sc_core::sc_module& module() const { return *module_; }
  void add_stats(Stats& stats) const { stats.add("modules." + spec_.name, counters_); }

  CableSockets cable() override {
    auto& transactor = add<CableTransactor>("cable");
    host_.cable.push_back(&transactor);
    return transactor.sockets();
  }

  InitiatorSocket& card_memory() override {
    require_fpga("card memory");
    if (host_.memory != nullptr) {
      throw std::invalid_argument(host_.host + "'s card memory already belongs to a module");
    }
    auto& transactor = add<MemoryTransactor>("card_memory");
    host_.memory = &transactor;
    return transactor.socket();
  }

  TargetSocket& card_registers() override {
    require_fpga("register bus");
    return add<RegisterTransactor>("card_registers", host_.registers).socket();
  }

  InitiatorSocket& register_window(std::uint32_t first, std::uint32_t last) override {
    require_fpga("register bus");
    auto& transactor = add<WindowTransactor>(fmt::format("register_window_{:x}", first));
    host_.registers.add_window(first, last, transactor);
    return transactor.socket();
  }

  DoorbellSockets doorbells() override {
    require_adapter();
    if (host_.doorbells != nullptr) {
      throw std::invalid_argument(host_.host + "'s doorbells already go to a module");
    }
    auto& transactor = add<DoorbellTransactor>("doorbells", host_);
    host_.doorbells = &transactor;
    return transactor.sockets();
  }

  TargetSocket& host_memory() override {
    require_adapter();
    return add<DmaTransactor>("host_memory", host_).socket();
  }

  TargetSocket& interrupts() override {
    require_adapter();
    return add<InterruptTransactor>("interrupts", host_).socket();
  }

  std::string text(const std::string& name, const std::string& fallback) override {
    return parameter(name, fallback, std::identity());
  }

  std::uint64_t number(const std::string& name, std::uint64_t fallback) override {
    return parameter(name, fallback, parse_unsigned);
  }

  sc_core::sc_time time(const std::string& name, const sc_core::sc_time& fallback) override {
    return to_sc(parameter(name, from_sc(fallback), parse_time));
  }

  std::uint64_t& counter(const std::string& name) override {
    if (!is_plain_name(name)) {
      throw std::invalid_argument(
          fmt::format("the counter '{}' must be named with letters, digits, - and _", name));
    }
    return counters_[name];
  }

  sc_core::sc_trace_file* waveform() override { return owner_.tracer_.get(); }

 private:
  template <typename Value>
  Value parameter(const std::string& name, const Value& fallback, const auto& parse) {
    known_parameters_.insert(name);
    const auto given = spec_.parameters.find(name);
    try {
      return given == spec_.parameters.end() ? fallback : parse(given->second);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", name, error.what()));
    }
  }

  HostSeams& find_host() {
    const std::string name = text("host", owner_.hosts_.at(0).host);
    const auto found = std::ranges::find(owner_.hosts_, name, &HostSeams::host);
    if (found == owner_.hosts_.end()) throw std::invalid_argument("there is no host " + name);
    return *found;
  }

  void require_fpga(std::string_view part) const {
    if (host_.has_fpga) return;
    throw std::invalid_argument(fmt::format("{} has no FPGA, and so no {}", host_.host, part));
  }

  void require_adapter() const {
    if (!host_.has_adapter) throw std::invalid_argument("this run has no adapter, and no host bus");
  }

  template <typename Kind>
  Kind& add(const std::string& name, auto&... arguments) {
    const sc_core::sc_object* const parent = sc_core::sc_get_curr_simcontext()->hierarchy_curr();
    if (module_ || parent == nullptr) {
      throw std::logic_error("only a module's constructor may ask for sockets");
    }
    if (!sockets_.insert(name).second) throw std::invalid_argument("it asks twice for " + name);
    auto transactor = std::make_unique<Kind>(("nicasim_" + name).c_str(), scheduler_, arguments...);
    return static_cast<Kind&>(*transactors_.emplace_back(std::move(transactor)));
  }

  Modules& owner_;
  SystemcScheduler& scheduler_;
  ModuleSpec spec_;
  std::set<std::string> known_parameters_{"name"};
  HostSeams& host_;

  Counters counters_;
  std::set<std::string> sockets_;
  std::vector<std::unique_ptr<Transactor>> transactors_;
  std::unique_ptr<sc_core::sc_module> module_;
};

Modules::Modules(SystemcScheduler& scheduler, std::span<const ModuleSpec> specs,
                 std::vector<HostSeams> hosts)
    : hosts_(std::move(hosts)), tracer_(std::make_unique<Tracer>()) {
  if (specs.empty()) return;
  prepare_kernel();
  for (const ModuleSpec& spec : specs) {
    try {
      instances_.emplace_back(std::make_unique<Instance>(*this, scheduler, spec))->construct();
    } catch (...) {
      throw std::invalid_argument(fmt::format("module {}: {}", spec.name, describe_exception()));
    }
  }
  elaborate();
  for (const auto& instance : instances_) tracer_->add_signals_in(instance->module());
  tracer_->close_list();
  scheduler.synchronize();  // their processes start at once
}

// A simulator's process ends without flushing what the modules have printed.
Modules::~Modules() {
  if (instances_.empty()) return;
  instances_.clear();
  std::cout.flush();
  std::fflush(stdout);
}

const SignalValues& Modules::sample_signals() {
  return tracer_->sample();
}

void Modules::stop() {
  if (!instances_.empty()) stop_kernel();
}

void Modules::add_stats(Stats& stats) const {
  for (const auto& instance : instances_) instance->add_stats(stats);
}

}  // namespace nicasim::systemc
