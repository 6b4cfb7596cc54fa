// What every example needs besides libnica: options, errors, signals and a report.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace nicasim::examples {

struct Option {
  const char* name;  // "port,p" is --port and -p; an upper-case name is an operand
  std::variant<bool*, std::uint32_t*, std::string*> value;  // holds the default
  const char* help;
  std::uint32_t min = 0;
  std::uint32_t max = UINT32_MAX;
};

// Parses the command line, runs `body`, prints what it throws, and gives the exit status.
// `summary` is one sentence, for --help and the man page.
int run_program(int argc, char** argv, const char* summary, const std::vector<Option>& options,
                const std::function<void()>& body);

// Throws errno, with `action` as the text, unless `succeeded`.
void check(bool succeeded, const std::string& action);

// From this call on, SIGINT and SIGTERM make stop_requested true.
void catch_stop_signals();
bool stop_requested();
void wait_for_stop();

using Report = std::vector<std::pair<const char*, std::uint64_t>>;

// Prints a line of NAME=VALUE. With a path, also writes a JSON object there.
void publish(const Report& report, const std::string& json_path);

}  // namespace nicasim::examples
