#include <fmt/core.h>

#include <iostream>
#include <stdexcept>

#include "driver/abi/environment.h"
#include "host/nicactl/commands.h"
#include "host/nicactl/monitor.h"

namespace nicasim::nicactl {
namespace {

void print_help() {
  std::cout << "Usage: nicactl [--json] COMMAND\n\nInspects and administers a card through its "
               "manager.\n\nCommands:\n";
  for (const Command& command : commands()) {
    constexpr std::size_t kWidth = 32;
    std::string usage = fmt::format("{} {}", command.name, command.operands);
    if (usage.size() >= kWidth) usage += fmt::format("\n  {:{}}", "", kWidth);
    std::cout << fmt::format("  {:{}}{}\n", usage, kWidth, command.summary);
  }
  std::cout << "\nINSTANCE is an id, or the name of an ikernel that has one instance.\n"
               "REGISTER is a name or a number.\n"
               "TENANT is default, user:NAME, user:UID or vm:NAME.\n"
               "LIMIT is instances, flows, rings, dram (bytes, K, M or G), connections or class;\n"
               "its VALUE may also be none or default.\n"
            << kMonitorHelp;
}

const Command& find_command(const std::string& name) {
  for (const Command& command : commands()) {
    if (command.name == name) return command;
  }
  throw std::invalid_argument(fmt::format("no command '{}'; try --help", name));
}

void print(const Table& table, bool as_json) {
  if (as_json) {
    print_json(table, std::cout);
  } else if (table.columns.size() == 1) {
    std::cout << std::get<std::uint64_t>(table.rows.at(0).at(0)) << '\n';
  } else {
    print_aligned(table, std::cout);
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write the output");
}

void run(Arguments arguments) {
  if (std::erase(arguments, "--help") + std::erase(arguments, "-h") > 0) return print_help();
  const bool as_json = std::erase(arguments, "--json") > 0;
  if (arguments.empty()) throw std::invalid_argument("no command given; try --help");

  const Command& command = find_command(arguments.front());
  arguments.erase(arguments.begin());
  if (arguments.size() < command.min_arguments || arguments.size() > command.max_arguments) {
    throw std::invalid_argument(
        fmt::format("usage: nicactl {} {}", command.name, command.operands));
  }
  libnica::Connection connection;
  if (const auto table = command.run(connection, arguments)) print(*table, as_json);
}

int report_error(int status, std::string_view text) {
  std::cerr << "nicactl: " << text << '\n';
  return status;
}

}  // namespace
}  // namespace nicasim::nicactl

int main(int argc, char** argv) {
  using namespace nicasim;
  try {
    nicactl::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::invalid_argument& error) {
    return nicactl::report_error(2, error.what());
  } catch (const std::system_error& error) {
    return nicactl::report_error(
        1, fmt::format("the manager at {}: {}", abi::manager_socket_path(), error.what()));
  } catch (const std::exception& error) {
    return nicactl::report_error(1, error.what());
  }
}
