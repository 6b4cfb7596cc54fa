#include "sim/config/value_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "driver/base/size.h"
#include "hw/registers.h"
#include "sim/core/nearest.h"
#include "sim/core/quantity.h"
#include "sim/wire/priority.h"

namespace nicasim::param {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLeastMtu = 340;  // RoCE's least payload, 256 bytes, with every header
constexpr std::int64_t kMostMtu = 9000;

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::invalid_argument(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// For a type that reads alike in options and in files.
template <typename Value>
Type<Value> make_type(Syntax syntax, auto parse, auto show) {
  return {std::move(syntax),
          [parse](const std::string& text, const Source& /*source*/) { return parse(text); }, show};
}

constexpr auto kAsItIs = [](const auto& value) { return fmt::to_string(value); };

template <typename T = std::int64_t>
T parse_integer(std::string_view text, int base = 10) {
  const char* const end = text.data() + text.size();
  T value = 0;
  const auto [rest, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value, base);
  if (error == std::errc{} && rest == end) return value;
  refuse("'{}' is not a whole number of up to 64 bits", text);
}

std::uint64_t parse_bytes(const std::string& text) {
  const std::optional<Quantity> size = split_quantity(text);
  if (size && size->unit.empty() && size->number > std::floor(size->number)) {
    refuse("{0} is not a whole number of bytes: give it a unit, as in \"{0}MB\"", text);
  }
  return parse_size(text);
}

std::string show_size(std::uint64_t bytes) {
  for (const auto& [unit, factor] :
       {std::pair{"GiB", 1U << 30}, {"MiB", 1U << 20}, {"KiB", 1U << 10}, {"kB", 1000U}}) {
    if (bytes != 0 && bytes % factor == 0) return fmt::format("{}{}", bytes / factor, unit);
  }
  return std::to_string(bytes);
}

// Adapters keep their fractions in 1024ths, which have many decimal places.
std::string show_fraction(double value) {
  const std::string decimal = fmt::to_string(value);
  const double parts = value * 1024;
  return decimal.size() > 6 && parts == std::floor(parts) ? fmt::format("{}/1024", parts) : decimal;
}

Type<double> rate(double (*parse)(std::string_view), const char* unit, double least, double most) {
  return make_type<double>(
      {Form::kQuantity, "RATE", fmt::format("A rate from {} to {} {}", least, most, unit)},
      [=](const std::string& text) { return within(parse(text), least, most); }, kAsItIs);
}

std::string find_ikernel(const std::string& name, const Source& source) {
  if (source.is_option) return name;  // checked when it is loaded
  const fs::path file = fs::path(source.folder) / name;
  if (std::error_code absent; fs::is_regular_file(file, absent)) return fs::absolute(file);
  if (name.find('/') != std::string::npos) refuse("there is no file {}", file.string());
  std::vector<std::string_view> shipped;
  for (const hw::Ikernel& one : hw::kIkernels) {
    if (name == one.name || name == fmt::format("{}.model", one.name)) return name;
    shipped.push_back(one.name);
  }
  refuse("there is no ikernel '{}'; {}", name, suggest(name, shipped, "shipped ones"));
}

}  // namespace

template <typename T>
T within(T value, T least, T most) {
  if (value >= least && value <= most) return value;
  refuse("{} is not between {} and {}", value, least, most);
}
template std::int64_t within(std::int64_t, std::int64_t, std::int64_t);
template double within(double, double, double);

Type<bool> boolean() {
  return make_type<bool>(
      {Form::kBoolean, "", "`true` or `false`"},
      [](const std::string& text) { return text == "true"; }, kAsItIs);
}

Type<std::int64_t> integer(std::int64_t least, std::int64_t most) {
  return make_type<std::int64_t>(
      {Form::kInteger, "N", fmt::format("{} to {}", least, most)},
      [=](const std::string& text) { return within(parse_integer(text), least, most); }, kAsItIs);
}

Type<std::int64_t> count() {
  const auto parse = [](const std::string& text) {
    if (const std::int64_t number = parse_integer(text); number > 0) return number;
    refuse("{} is not a count of 1 or more", text);
  };
  return make_type<std::int64_t>({Form::kInteger, "N", "1 or more"}, parse, kAsItIs);
}

Type<std::int64_t> mtu() {
  return integer(kLeastMtu, kMostMtu);
}

Type<std::int64_t> priority() {
  return integer(0, wire::kPriorities - 1);
}

Type<std::uint64_t> seed() {
  const auto parse = [](const std::string& text, const Source& source) -> std::uint64_t {
    if (!source.is_option) return within<std::int64_t>(parse_integer(text), 0, INT64_MAX);
    // A script may pass any 64 bits.
    if (text.starts_with('-')) return parse_integer(text);
    const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    return hexadecimal ? parse_integer<std::uint64_t>(text.substr(2), 16)
                       : parse_integer<std::uint64_t>(text);
  };
  return {{Form::kInteger, "N", "0 or more"}, parse, kAsItIs};
}

Type<Time> delay(Time most) {
  const auto parse = [=](const std::string& text) {
    if (const Time value = parse_time(text); value <= most) return value;
    refuse("{} is more than {}", text, format_time(most));
  };
  return make_type<Time>({Form::kQuantity, "TIME", "A time up to " + format_time(most)}, parse,
                         format_time);
}

Type<Time> time(Time least, Time most) {
  const auto parse = [=](const std::string& text) {
    if (const Time value = parse_time(text); value >= least && value <= most) return value;
    refuse("{} is not between {} and {}", text, format_time(least), format_time(most));
  };
  return make_type<Time>(
      {Form::kQuantity, "TIME",
       fmt::format("A time from {} to {}", format_time(least), format_time(most))},
      parse, format_time);
}

Type<Time> megahertz(double least, double most) {
  return make_type<Time>(
      {Form::kQuantity, "MHZ", fmt::format("A frequency from {} to {} MHz", least, most)},
      [=](const std::string& text) {
        return Time(std::llround(1e6 / within(parse_megahertz(text), least, most)));
      },
      [](Time period) { return fmt::to_string(1e6 / static_cast<double>(period.count())); });
}

Type<std::uint64_t> size() {
  return make_type<std::uint64_t>({Form::kQuantity, "SIZE", "A size"}, parse_bytes, show_size);
}

Type<std::uint64_t> size_up_to(std::uint64_t most) {
  const auto parse = [=](const std::string& text) {
    const std::uint64_t bytes = parse_bytes(text);
    if (bytes >= 1 && bytes <= most) return bytes;
    refuse("{} is not between 1 and {} bytes", bytes, most);
  };
  return make_type<std::uint64_t>(
      {Form::kQuantity, "SIZE", "A size from 1 byte to " + show_size(most)}, parse, show_size);
}

Type<double> probability() {
  return make_type<double>({Form::kQuantity, "P", "A probability"}, parse_probability, kAsItIs);
}

Type<double> probability_below_one() {
  const auto parse = [](const std::string& text) {
    if (const double value = parse_probability(text); value < 1) return value;
    refuse("the probability must be less than 1");
  };
  return make_type<double>({Form::kQuantity, "P", "A probability below 1"}, parse, kAsItIs);
}

Type<double> fraction(double least, double most) {
  return make_type<double>(
      {Form::kQuantity, "SHARE", fmt::format("A fraction from {} to {}", least, most)},
      [=](const std::string& text) { return within(parse_fraction(text), least, most); },
      show_fraction);
}

Type<double> gbps(double least, double most) {
  return rate(parse_gbps, "Gb/s", least, most);
}

Type<double> whole_gbps(double least, double most) {
  const auto parse = [=](const std::string& text) {
    const double value = within(parse_gbps(text), least, most);
    if (value == std::floor(value)) return value;
    refuse("{} is not a whole number of Gb/s", text);
  };
  return make_type<double>(
      {Form::kQuantity, "RATE", fmt::format("A whole number of Gb/s from {} to {}", least, most)},
      parse, kAsItIs);
}

Type<double> mbps(double least, double most) {
  return rate(parse_mbps, "Mb/s", least, most);
}

Type<std::string> text(std::string values) {
  return make_type<std::string>({Form::kText, "TEXT", std::move(values)}, kAsItIs, kAsItIs);
}

Type<std::string> name(std::size_t longest) {
  const auto parse = [=](const std::string& text) {
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_';
    };
    if (text.size() <= longest && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
        std::ranges::all_of(text, is_plain) && text != "lo" && text != "localhost") {
      return text;
    }
    refuse(
        "'{}' is not a free name of up to {} letters, digits, '-' and '_' that starts with a "
        "letter",
        text, longest);
  };
  return make_type<std::string>(
      {Form::kText, "NAME", fmt::format("A name of up to {} characters", longest)}, parse, kAsItIs);
}

Type<std::string> path() {
  const auto parse = [](const std::string& text, const Source& source) -> std::string {
    const fs::path found = fs::path(source.folder) / text;
    if (std::error_code absent; !fs::exists(found, absent))
      refuse("there is no {}", found.string());
    return fs::absolute(found).lexically_normal();
  };
  return {{Form::kText, "PATH", "A path"}, parse, kAsItIs};
}

Type<std::string> ikernel() {
  return {{Form::kText, "NAME|PATH", "An ikernel's name, or the path of a plug-in"},
          find_ikernel,
          kAsItIs};
}

Type<std::size_t> word_index(const std::vector<std::string_view>& words) {
  const auto parse = [words](const std::string& word, const Source& source) -> std::size_t {
    const auto found = std::ranges::find(words, word);
    if (found != words.end()) return found - words.begin();
    if (source.is_option && words.size() == 2) {
      refuse("'{}' is neither {} nor {}", word, words[0], words[1]);
    }
    refuse("'{}' is unknown; {}", word, suggest(word, words, "choices"));
  };
  return {{Form::kText, fmt::to_string(fmt::join(words, "|")),
           fmt::format("One of `\"{}\"`", fmt::join(words, "\"`, `\""))},
          parse};
}

}  // namespace nicasim::param
