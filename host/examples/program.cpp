#include "host/examples/program.h"

#include <boost/program_options.hpp>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <iostream>
#include <system_error>

namespace nicasim::examples {
namespace {

namespace po = boost::program_options;

volatile std::sig_atomic_t stopping = 0;

// Read as signed and wide, or "-1" would pass for a large number.
po::value_semantic* number(const Option& option) {
  std::uint32_t* target = std::get<std::uint32_t*>(option.value);
  return po::value<std::int64_t>()->value_name("N")->default_value(*target)->notifier(
      [target, &option](std::int64_t value) {
        if (value < option.min || value > option.max) {
          const std::string names = option.name;
          throw po::error("--" + names.substr(0, names.find(',')) + " must be from " +
                          std::to_string(option.min) + " to " + std::to_string(option.max));
        }
        *target = static_cast<std::uint32_t>(value);
      });
}

po::value_semantic* semantic_of(const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.value)) return po::bool_switch(*flag);
  if (std::string* const* text = std::get_if<std::string*>(&option.value)) {
    auto* value = po::value(*text)->value_name("TEXT");
    return (*text)->empty() ? value : value->default_value(**text);
  }
  return number(option);
}

// Gives false after printing the help.
bool parse(int argc, char** argv, const char* summary, const std::vector<Option>& options) {
  std::string usage = std::string("Usage: ") + program_invocation_short_name + " [OPTIONS]";
  std::string about = summary;
  po::options_description named(100);
  po::options_description all;
  po::positional_options_description operands;
  named.add_options()("help,h", "show this text");
  for (const Option& option : options) {
    if (std::isupper(option.name[0]) == 0) {
      named.add_options()(option.name, semantic_of(option), option.help);
      continue;
    }
    all.add_options()(option.name, semantic_of(option));
    operands.add(option.name, 1);
    usage.append(" ").append(option.name);
    about.append("\n").append(option.name).append(" is ").append(option.help).append(".");
  }

  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(all.add(named)).positional(operands).run(),
            given);
  if (given.contains("help")) {
    std::cout << usage << "\n\n" << about << "\n\n" << named;
    return false;
  }
  for (unsigned position = 0; position < operands.max_total_count(); ++position) {
    const std::string& name = operands.name_for_position(position);
    if (!given.contains(name)) throw po::error(name + " is missing; try --help");
  }
  po::notify(given);
  return true;
}

}  // namespace

int run_program(int argc, char** argv, const char* summary, const std::vector<Option>& options,
                const std::function<void()>& body) {
  try {
    if (parse(argc, argv, summary, options)) body();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << program_invocation_short_name << ": " << error.what() << '\n';
    return dynamic_cast<const po::error*>(&error) != nullptr ? 2 : 1;
  }
}

void check(bool succeeded, const std::string& action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { stopping = 1; });
}

bool stop_requested() {
  return stopping != 0;
}

void wait_for_stop() {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &before);
  while (!stop_requested()) ::sigsuspend(&before);
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
}

void publish(const Report& report, const std::string& json_path) {
  std::string line = std::string(program_invocation_short_name) + ':';
  std::string json;
  for (const auto& [name, value] : report) {
    const std::string digits = std::to_string(value);
    line.append(" ").append(name).append("=").append(digits);
    json.append(json.empty() ? "\"" : ", \"").append(name).append("\": ").append(digits);
  }
  std::cout << line << std::endl;
  if (json_path.empty()) return;
  std::ofstream file(json_path);
  check(static_cast<bool>(file << '{' << json << '}' << std::endl), "cannot write " + json_path);
}

}  // namespace nicasim::examples
