// Option parsing for the subcommands that simulate hardware.
#pragma once

#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "sim/cli/instrument_options.h"
#include "sim/cli/subcommand.h"
#include "sim/config/testbed.h"
#include "sim/core/module_spec.h"

namespace nicasim::cli {

namespace po = boost::program_options;

inline constexpr unsigned kHelpWidth = 100;

template <typename T = std::string>
po::typed_value<T>* value(const char* name) {
  return po::value<T>()->value_name(name);
}

class CommandLine {
 public:
  // `advice` goes into the error for a word that belongs to no option, beyond `most_words`.
  CommandLine(const Arguments& arguments, const po::options_description& options,
              std::string_view advice, std::size_t most_words = 0);

  bool has(const char* name) const { return values_.count(name) != 0; }
  const std::vector<po::option>& in_order() const { return parsed_.options; }
  const po::variables_map& values() const { return values_; }
  const Arguments& words() const { return words_; }

  template <typename T = std::string>
  std::optional<T> get(const char* name) const {
    return has(name) ? std::optional(values_[name].as<T>()) : std::nullopt;
  }

  // Calls `use` if the option was given, and names the option in its errors.
  template <typename T = std::string, typename Use>
  void with(const char* name, const Use& use) const {
    try {
      if (has(name)) use(values_[name].as<T>());
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("--{}: {}", name, error.what()));
    }
  }

 private:
  po::parsed_options parsed_;
  po::variables_map values_;
  Arguments words_;
};

inline void add_output_options(po::options_description& options,
                               Activity activity = Activity::kRun) {
  auto add = options.add_options();
  add("out", value("DIR"), "write stats.json here");
  add("pcap", "also write wire.pcapng");
  if (activity == Activity::kRun) add("timeline", "also write timeline.json, for 'nicasim report'");
  add_instrument_options(options, activity);
}

inline testbed::Outputs read_outputs(const CommandLine& line, Activity activity = Activity::kRun) {
  testbed::Outputs outputs{.instruments = read_instrument_options(line.values(), activity),
                           .pcap = line.has("pcap"),
                           .timeline = line.has("timeline")};
  outputs.directory = line.get("out");
  if (outputs.directory == "") throw std::invalid_argument("--out needs the name of a folder");
  if ((outputs.instruments.any() || outputs.pcap) && !outputs.directory) {
    throw std::invalid_argument("--waves, --record and --pcap need --out DIR to write in");
  }
  if (outputs.timeline && !outputs.directory) {
    throw std::invalid_argument("--timeline needs --out DIR to write in");
  }
  return outputs;
}

void add_module_option(po::options_description& options);
std::vector<ModuleSpec> read_modules(const CommandLine& line);

}  // namespace nicasim::cli
