#include "sim/config/nic_file.h"

namespace nicasim::nic {

param::Type<Choice> port_name() {
  return {{param::Form::kText, "PORT", "The name of a port"},
          [](const std::string& text, const param::Source& source) {
            return Choice{text, source.origin};
          }};
}

}  // namespace nicasim::nic

namespace nicasim::testbed {
namespace {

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

void read_interface(const TomlTable& table, const char* key, nic::InterfaceChoice& interface) {
  const auto read_one = [](const TomlTable& within, const std::string& name, nic::Choice& choice) {
    within.text(name, [&](const std::string& text) { choice = {text, within.origin(name)}; });
  };
  if (table.has_text(key)) return read_one(table, key, interface.prefix);
  table.table(key, [&](const TomlTable& signals) {
    for (const std::string& role : signals.keys()) read_one(signals, role, interface.signals[role]);
  });
}

}  // namespace

void read_nic(const TomlTable& table, nic::NicConfig& nic) {
  table.read("nic", nic);
  table.table("parameters", [&](const TomlTable& parameters) {
    each_number_or_text(parameters, [&](const auto& name, const auto& value) {
      nic.sources.parameters.push_back(name + '=' + value);
    });
  });
  read_interface(table, "rx", nic.roles.rx);
  read_interface(table, "tx", nic.roles.tx);
  read_interface(table, "registers", nic.roles.registers);
  table.table("inputs", [&](const TomlTable& inputs) {
    each_number_or_text(inputs, [&](const auto& port, const auto& value) {
      nic.roles.inputs[port] = {value, inputs.origin(port)};
    });
  });
}

}  // namespace nicasim::testbed
