#include "sim/cli/feed_options.h"

#include <fmt/core.h>

#include <bit>
#include <boost/program_options.hpp>
#include <cctype>
#include <charconv>
#include <iostream>
#include <limits>

#include "hw/registers.h"
#include "sim/cli/instrument_options.h"

namespace nicasim::cli {
namespace {

namespace po = boost::program_options;
using Strings = std::vector<std::string>;

constexpr std::string_view kFeedUsage =
    "Usage: nicasim feed --ikernel NAME|PATH [--host-in FILE] [--net-in FILE] [OPTIONS] --out DIR\n"
    "\n"
    "Plays pcap or pcapng files through one FPGA, and writes to-host.pcap, to-net.pcap and\n"
    "stats.json. The same command always gives the same files.\n";

po::options_description describe_options() {
  const auto text = [](const char* name) { return po::value<std::string>()->value_name(name); };
  const auto texts = [](const char* name) { return po::value<Strings>()->value_name(name); };
  po::options_description options("Options", 100);
  // clang-format off
  options.add_options()
      ("ikernel", text("NAME|PATH")->required(), "the ikernel to create an instance of")
      ("host-in", text("FILE"), "frames that the host sends")
      ("net-in", text("FILE"), "frames that come from the network")
      ("out", text("DIR")->required(), "where the results go")
      ("port", text("N"), "steer only this port of the host (default: all UDP)")
      ("set", texts("REG=VALUE"), "write a register, by name or number, before playing")
      ("get", texts("REG"), "print REG=VALUE after playing")
      ("ring", "give the ikernel a custom ring")
      ("credits", text("N"), "let the ring carry only N messages (default: any number)")
      ("dram", text("SIZE"), "its DRAM: 0, or 4KiB to 2GiB (default: what it asks for)")
      ("host-first", "play all of --host-in before --net-in")
      ("line-rate", "play frames back to back, not at their recorded times")
      ("repeat", text("N"), "play the inputs N times")
      ("fix-checksums", "mend IP and UDP checksums, for captures taken with offload")
      ("stall", po::value<double>()->value_name("P"), "stall each output in a cycle with probability P")
      ("seed", text("N"), "the seed of those stalls (default: 1)")
      ("no-skip", "evaluate idle cycles too; the results must not change")
      ("pcap", "write wire.pcapng, with all four ports and the packets' ids")
      ("timeline", "write timeline.json, for 'nicasim report'");
  // clang-format on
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

// "65536", "64K", "64KB" and "64KiB" are all the same.
std::uint32_t parse_log_dram_size(const std::string& text) {
  std::uint32_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  std::string unit(rest, end);
  for (char& letter : unit)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));

  std::uint64_t bytes = number;
  for (const std::string prefix : {"", "K", "M", "G"}) {
    const bool matches =
        unit == prefix || unit == prefix + "B" || (!prefix.empty() && unit == prefix + "IB");
    const std::uint32_t log_size = std::countr_zero(bytes);
    if (error == std::errc{} && matches) {
      if (bytes == 0) return 0;
      if (std::has_single_bit(bytes) && log_size >= hw::card::kMinLogDramSize &&
          log_size <= hw::card::kLogDramSize) {
        return log_size;
      }
    }
    bytes *= 1024;
  }
  throw std::invalid_argument(
      fmt::format("--dram: '{}' is not 0, or a power of two from 4KiB to 2GiB", text));
}

RegisterSetting parse_setting(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw std::invalid_argument(fmt::format("--set: '{}' is not of the form REG=VALUE", text));
  }
  return {text.substr(0, equals), parse_number<std::uint32_t>("set", text.substr(equals + 1))};
}

class Given {
 public:
  explicit Given(const po::variables_map& values) : values_(values) {}

  bool has(const char* option) const { return values_.count(option) != 0; }

  template <typename T = std::string>
  std::optional<T> value(const char* option) const {
    return has(option) ? std::optional(values_[option].as<T>()) : std::nullopt;
  }

  template <typename T>
  std::optional<T> number(const char* option, T least = 0) const {
    const auto text = value(option);
    return text ? std::optional(parse_number<T>(option, *text, least)) : std::nullopt;
  }

 private:
  const po::variables_map& values_;
};

FeedOptions collect(const Given& given) {
  // Not nested below, where g++ 12 would destroy it twice if a later member threw.
  const fpga::FpgaConfig fpga{.ikernels = {given.value("ikernel").value()},
                              .skip_idle = !given.has("no-skip"),
                              .stall_probability = given.value<double>("stall").value_or(0),
                              .seed = given.number<std::uint64_t>("seed").value_or(1)};
  FeedOptions options{
      .fpga = fpga,
      .host_in = given.value("host-in"),
      .net_in = given.value("net-in"),
      .out = given.value("out").value(),
      .port = given.number<std::uint16_t>("port", 1),
      .gets = given.value<Strings>("get").value_or(Strings{}),
      .ring = given.has("ring"),
      .credits = given.number<std::uint64_t>("credits"),
      .host_first = given.has("host-first"),
      .tempo = given.has("line-rate") ? feed::Tempo::kLineRate : feed::Tempo::kRecorded,
      .passes = given.number<std::uint64_t>("repeat", 1).value_or(1),
      .fix_checksums = given.has("fix-checksums"),
      .timeline = given.has("timeline"),
      .pcap = given.has("pcap")};
  if (const auto size = given.value("dram")) options.log_dram_size = parse_log_dram_size(*size);
  for (const std::string& setting : given.value<Strings>("set").value_or(Strings{})) {
    options.sets.push_back(parse_setting(setting));
  }
  return options;
}

void validate(const FeedOptions& options) {
  if (options.out.empty()) throw std::invalid_argument("--out needs the name of a folder");
  if (options.credits && !options.ring) throw std::invalid_argument("--credits needs --ring");
  if (const double p = options.fpga.stall_probability; !(p >= 0 && p < 1)) {
    throw std::invalid_argument("--stall: the probability must be at least 0 and less than 1");
  }
}

}  // namespace

std::optional<FeedOptions> parse_feed_options(const Arguments& arguments) {
  const po::options_description description = describe_options();
  const int whole_names =
      po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  const po::parsed_options parsed =
      po::command_line_parser(arguments).options(description).style(whole_names).run();
  for (const std::string& word : po::collect_unrecognized(parsed.options, po::include_positional)) {
    throw std::invalid_argument(
        fmt::format("'{}' belongs to no option; captures follow --host-in or --net-in", word));
  }

  po::variables_map values;
  po::store(parsed, values);
  const Given given(values);
  if (given.has("help")) {
    std::cout << kFeedUsage << '\n' << description;
    return std::nullopt;
  }
  po::notify(values);

  FeedOptions options = collect(given);
  options.instruments = read_instrument_options(values);
  validate(options);
  return options;
}

}  // namespace nicasim::cli
