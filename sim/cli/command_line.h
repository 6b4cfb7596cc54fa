// Option parsing for the subcommands that run live hardware.
#pragma once

#include <fmt/core.h>

#include <boost/program_options.hpp>
#include <stdexcept>
#include <string_view>

#include "sim/cli/subcommand.h"
#include "sim/testbed/config.h"

namespace nicasim::cli {

namespace po = boost::program_options;

inline constexpr unsigned kHelpWidth = 100;

template <typename T = std::string>
po::typed_value<T>* value(const char* name) {
  return po::value<T>()->value_name(name);
}

class CommandLine {
 public:
  // `advice` goes into the error for a word that belongs to no option.
  CommandLine(const Arguments& arguments, const po::options_description& options,
              std::string_view advice)
      : parsed_(po::command_line_parser(arguments)
                    .options(options)
                    .style(po::command_line_style::default_style &
                           ~po::command_line_style::allow_guessing)
                    .run()) {
    for (const po::option& option : parsed_.options) {
      if (!option.string_key.empty()) continue;
      throw std::invalid_argument(
          fmt::format("unexpected word '{}'; {}", option.value.at(0), advice));
    }
    po::store(parsed_, values_);
  }

  bool has(const char* name) const { return values_.count(name) != 0; }
  const std::vector<po::option>& in_order() const { return parsed_.options; }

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
};

inline void add_output_options(po::options_description& options) {
  auto add = options.add_options();
  add("out", value("DIR"), "write stats.json here");
  add("waves", "also write waves.fst");
  add("pcap", "also write wire.pcapng");
  add("timeline", "also write timeline.json, for 'nicasim report'");
}

inline testbed::Outputs read_outputs(const CommandLine& line) {
  testbed::Outputs outputs{
      .waves = line.has("waves"), .pcap = line.has("pcap"), .timeline = line.has("timeline")};
  line.with("out", [&](const auto& path) { outputs.directory = path; });
  if ((outputs.waves || outputs.pcap) && !outputs.directory) {
    throw std::invalid_argument("--waves and --pcap need --out DIR to write in");
  }
  if (outputs.timeline && !outputs.directory) {
    throw std::invalid_argument("--timeline needs --out DIR to write in");
  }
  return outputs;
}

}  // namespace nicasim::cli
