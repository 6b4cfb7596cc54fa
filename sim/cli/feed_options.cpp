#include "sim/cli/feed_options.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <iostream>
#include <limits>

#include "driver/base/size.h"
#include "hw/registers.h"
#include "sim/cli/command_line.h"
#include "sim/cli/parameter_options.h"
#include "sim/run/feed/feed_run.h"

namespace nicasim::cli {
namespace {

using feed::FeedOptions;

constexpr std::string_view kFeedUsage =
    "Usage: nicasim feed --ikernel NAME|PATH [--host-in FILE] [--net-in FILE] [OPTIONS] --out DIR\n"
    "\n"
    "Plays pcap or pcapng files through one FPGA, and writes to-host.pcap, to-net.pcap and\n"
    "stats.json. The same command always gives the same files.\n";

po::options_description describe_options() {
  po::options_description options("Options", kHelpWidth);
  // clang-format off
  options.add_options()
      ("ikernel", value("NAME|PATH")->required(), "the ikernel to create an instance of")
      ("host-in", value("FILE"), "frames that the host sends")
      ("net-in", value("FILE"), "frames that come from the network")
      ("out", value("DIR")->required(), "where the results go")
      ("port", value("N"), "steer only this port of the host (default: all UDP)")
      ("set", value<Arguments>("REG=VALUE"), "write a register, by name or number, before playing")
      ("get", value<Arguments>("REG"), "print REG=VALUE after playing")
      ("ring", "give the ikernel a custom ring")
      ("credits", value("N"), "let the ring carry only N messages (default: any number)")
      ("dram", value("SIZE"), "its DRAM: 0, or 4KiB to 2GiB (default: what it asks for)")
      ("host-first", "play all of --host-in before --net-in")
      ("line-rate", "play frames back to back, not at their recorded times")
      ("repeat", value("N"), "play the inputs N times")
      ("fix-checksums", "correct IP and UDP checksums, for captures taken with offload")
      ("pcap", "write wire.pcapng, with all four ports and the packets' ids")
      ("timeline", "write timeline.json, for 'nicasim report'");
  // clang-format on
  add_options_of<fpga::FpgaConfig>(options, param::kFeed);
  add_module_option(options);
  add_instrument_options(options);
  options.add_options()("help,h", "show this text");
  return options;
}

// Decimal or 0x hexadecimal. Boost would take "-1" for a very large number.
template <typename T>
T parse_number(std::string_view option, std::string_view text, T least = 0) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(hexadecimal ? 2 : 0);
  const char* const end = digits.data() + digits.size();
  T value{};
  const auto [rest, error] = std::from_chars(digits.data(), end, value, hexadecimal ? 16 : 10);
  if (error != std::errc{} || rest != end || value < least) {
    throw std::invalid_argument(fmt::format("--{}: '{}' is not a number from {} to {}", option,
                                            text, least, std::numeric_limits<T>::max()));
  }
  return value;
}

template <typename T>
std::optional<T> number_of(const CommandLine& line, const char* option, T least = 0) {
  const auto text = line.get(option);
  return text ? std::optional(parse_number<T>(option, *text, least)) : std::nullopt;
}

std::uint32_t parse_log_dram_size(const std::string& text) {
  const std::uint64_t bytes = parse_size(text);
  if (bytes == 0) return 0;
  // Memory is sold as "16MB" too, so a size that is a little short is rounded up.
  const std::uint64_t region = std::bit_ceil(bytes);
  const std::uint32_t log_size = std::countr_zero(region);
  if (region - bytes <= region / 10 && log_size >= hw::card::kMinLogDramSize &&
      log_size <= hw::card::kLogDramSize) {
    return log_size;
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not 0, or a power of two from 4KiB to 2GiB", text));
}

feed::RegisterSetting parse_setting(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw std::invalid_argument(fmt::format("--set: '{}' is not of the form REG=VALUE", text));
  }
  return {text.substr(0, equals), parse_number<std::uint32_t>("set", text.substr(equals + 1))};
}

FeedOptions collect(const CommandLine& line) {
  FeedOptions options{
      .host_in = line.get("host-in"),
      .net_in = line.get("net-in"),
      .out = line.get("out").value(),
      .port = number_of<std::uint16_t>(line, "port", 1),
      .gets = line.get<Arguments>("get").value_or(Arguments{}),
      .ring = line.has("ring"),
      .credits = number_of<std::uint64_t>(line, "credits"),
      .host_first = line.has("host-first"),
      .timing = line.has("line-rate") ? feed::Timing::kLineRate : feed::Timing::kRecorded,
      .passes = number_of<std::uint64_t>(line, "repeat", 1).value_or(1),
      .fix_checksums = line.has("fix-checksums"),
      .timeline = line.has("timeline"),
      .pcap = line.has("pcap")};
  options.fpga.ikernels = {line.get("ikernel").value()};
  read_options(line, param::kFeed, options.fpga);
  options.modules = read_modules(line);
  line.with("dram", [&](const auto& size) { options.log_dram_size = parse_log_dram_size(size); });
  for (const std::string& setting : line.get<Arguments>("set").value_or(Arguments{})) {
    options.sets.push_back(parse_setting(setting));
  }
  return options;
}

void validate(const CommandLine& line) {
  if (line.get("out") == "") throw std::invalid_argument("--out needs the name of a folder");
  const auto needs = [&](const char* option, bool is_met, std::string_view what) {
    if (!line.has(option) || is_met) return;
    throw std::invalid_argument(fmt::format("--{} needs {}", option, what));
  };
  needs("credits", line.has("ring"), "--ring");
  needs("seed", line.has("stall"), "--stall, since nothing else is random");
  for (const char* option : {"host-first", "line-rate", "repeat", "fix-checksums"}) {
    needs(option, line.has("host-in") || line.has("net-in"), "--host-in or --net-in");
  }
}

}  // namespace

int feed_command(const Arguments& arguments) {
  const po::options_description description = describe_options();
  const CommandLine line(arguments, description, "captures follow --host-in or --net-in");
  if (line.has("help")) {
    std::cout << kFeedUsage << '\n' << description;
    return EXIT_SUCCESS;
  }

  FeedOptions options = collect(line);
  options.instruments = read_instrument_options(line.values());
  validate(line);
  return feed::run_feed(options);
}

}  // namespace nicasim::cli
