#include "sim/config/nic_file.h"

#include <cmath>

#include "sim/config/file_values.h"

namespace nicasim::testbed {
namespace {

std::string existing(const std::filesystem::path& path) {
  if (std::error_code absent; std::filesystem::exists(path, absent)) {
    return std::filesystem::absolute(path).lexically_normal();
  }
  throw std::invalid_argument("there is no " + path.string());
}

void each_number_or_text(const TomlTable& table,
                         const std::function<void(const std::string&, const std::string&)>& use) {
  for (const std::string& key : table.keys()) {
    if (table.has_text(key)) {
      table.text(key, [&](const std::string& text) { use(key, text); });
    } else {
      table.integer(key, [&](std::int64_t number) { use(key, std::to_string(number)); });
    }
  }
}

void read_sources(const TomlTable& table, const std::filesystem::path& folder,
                  nic::Sources& sources) {
  table.text("top", [&](const std::string& module) { sources.top = module; });
  table.each_text("sources",
                  [&](const auto& file) { sources.files.push_back(existing(folder / file)); });
  table.each_text("folders",
                  [&](const auto& path) { sources.folders.push_back(existing(folder / path)); });
  table.table("parameters", [&](const TomlTable& parameters) {
    each_number_or_text(parameters, [&](const auto& name, const auto& value) {
      sources.parameters.push_back(name + '=' + value);
    });
  });
}

void read_roles(const TomlTable& table, nic::Roles& roles) {
  const auto read_one = [](const TomlTable& within, const std::string& key, nic::Choice& choice) {
    within.text(key, [&](const std::string& text) { choice = {text, within.origin(key)}; });
  };
  const auto read_list = [&](const char* key, std::vector<nic::Choice>& choices) {
    table.each_text(key, [&](const auto& port) { choices.push_back({port, table.origin(key)}); });
  };
  const auto read_interface = [&](const char* key, nic::InterfaceChoice& interface) {
    if (table.has_text(key)) return read_one(table, key, interface.prefix);
    table.table(key, [&](const TomlTable& signals) {
      for (const std::string& role : signals.keys())
        read_one(signals, role, interface.signals[role]);
    });
  };
  read_interface("rx", roles.rx);
  read_interface("tx", roles.tx);
  read_interface("registers", roles.registers);
  read_list("clock", roles.clocks);
  read_list("reset_high", roles.resets_high);
  read_list("reset_low", roles.resets_low);
  read_one(table, "idle", roles.idle);
  table.table("inputs", [&](const TomlTable& inputs) {
    each_number_or_text(inputs, [&](const auto& port, const auto& value) {
      roles.inputs[port] = {value, inputs.origin(port)};
    });
  });
}

}  // namespace

void read_nic(const TomlTable& table, const std::filesystem::path& folder, nic::NicConfig& nic) {
  table.text("design", [&](const std::string& path) { nic.design = existing(folder / path); });
  table.quantity("clock_mhz", [&](const std::string& text) {
    nic.clock_period = Time(std::llround(1e6 / within(parse_megahertz(text), 1.0, 10'000.0)));
  });
  read_within(table, "stall", parse_fraction, 0, 0.99, nic.stall_probability);
  read_sources(table, folder, nic.sources);
  read_roles(table, nic.roles);
}

}  // namespace nicasim::testbed
