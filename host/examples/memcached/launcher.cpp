// Becomes an unmodified memcached, with the library that attaches its UDP sockets preloaded.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string_view>

#include "host/examples/memcached/settings.h"
#include "host/examples/program.h"
#include "hw/registers.h"

namespace {

using namespace nicasim::examples;
using Words = std::vector<std::string>;

void set_variable(const char* name, const std::string& value) {
  check(::setenv(name, value.c_str(), 1) == 0, std::string("cannot set ") + name);
}

void extend_variable(const char* name, const std::string& entry) {
  const char* old = std::getenv(name);
  set_variable(name, old == nullptr || *old == '\0' ? entry : old + (":" + entry));
}

// By its name alone, since the loader would split a path at its spaces.
void preload_library() {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib";
  const std::string library = folder / memcached::kPreload;
  check(::access(library.c_str(), R_OK) == 0, "cannot read " + library);
  extend_variable("LD_LIBRARY_PATH", folder);
  extend_variable("LD_PRELOAD", memcached::kPreload);
}

// Unless the user says otherwise, the server has no TCP or IPv6 port, whose writes empty the cache.
Words server_command(const std::string& server, std::uint32_t port, std::span<char*> extra) {
  Words words{server, "-U", std::to_string(port), "-p", "0"};
  if (std::ranges::none_of(extra, [](std::string_view word) {
        return word.starts_with("-l") || word.starts_with("--listen");
      })) {
    words.insert(words.end(), {"-l", "0.0.0.0"});
  }
  words.insert(words.end(), extra.begin(), extra.end());
  return words;
}

void become(Words words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::execvp(arguments[0], arguments.data());
  check(false, "cannot run " + words[0]);
}

}  // namespace

int main(int argc, char** argv) {
  std::string interface = "eth0";
  std::string server = "memcached";
  std::uint32_t port = 11211;
  std::uint32_t log_dram = nicasim::hw::memcached::kDescription.log_dram_size;
  std::uint32_t max_age = 10'000;
  std::uint32_t hold_off = 500;
  const std::vector<Option> options{
      {"interface,I", &interface, "the interface in front of the card"},
      {"port,p", &port, "the UDP port", 1, UINT16_MAX},
      {"log-dram", &log_dram, "log2 of the cache's bytes", 12, 31},
      {"max-age", &max_age, "how long an entry is served, in milliseconds"},
      {"hold-off", &hold_off, "how long the server may take over a request, in milliseconds"},
      {"server", &server, "the program to run; whatever follows -- is passed to it"},
  };

  const std::span<char*> all(argv, argc);
  const std::size_t own = std::ranges::find(all, std::string_view("--")) - all.begin();
  const char* const summary = "Runs an unmodified memcached behind the cache on the NIC.";
  return run_program(static_cast<int>(own), argv, summary, options, [&] {
    set_variable(memcached::kInterfaceVariable, interface);
    set_variable(memcached::kLogDramVariable, std::to_string(log_dram));
    set_variable(memcached::kMaxAgeVariable, std::to_string(max_age));
    set_variable(memcached::kHoldOffVariable, std::to_string(hold_off));
    preload_library();
    become(server_command(server, port, all.subspan(std::min(own + 1, all.size()))));
  });
}
