#include "sim/cli/instrument_options.h"

#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

namespace nicasim::cli {
namespace {

namespace po = boost::program_options;
using replay::Trigger;
using Strings = std::vector<std::string>;

const char* trigger_names(Activity activity) {
  return activity == Activity::kReplay ? "drop, assertion, credit, packet:ID or difference"
                                       : "drop, assertion, credit or packet:ID";
}

Trigger parse_trigger(std::string_view text, Activity activity) {
  if (text == "drop") return {Trigger::Kind::kDrop};
  if (text == "assertion") return {Trigger::Kind::kAssertion};
  if (text == "credit") return {Trigger::Kind::kCredit};
  if (text == "difference" && activity == Activity::kReplay) return {Trigger::Kind::kDifference};

  if (constexpr std::string_view kPacket = "packet:"; text.starts_with(kPacket)) {
    const char* const end = text.data() + text.size();
    std::uint32_t id = 0;
    if (std::from_chars(text.data() + kPacket.size(), end, id).ptr == end && id != 0) {
      return {Trigger::Kind::kPacket, id};
    }
  }
  throw std::invalid_argument(fmt::format("'{}' is not {}", text, trigger_names(activity)));
}

bool parse_is_vcd(std::string_view text) {
  if (text == "fst" || text == "vcd") return text == "vcd";
  throw std::invalid_argument(fmt::format("'{}' is neither fst nor vcd", text));
}

}  // namespace

void add_instrument_options(po::options_description& options, Activity activity) {
  const auto text = [](const char* name) { return po::value<std::string>()->value_name(name); };
  const auto texts = [](const char* name) { return po::value<Strings>()->value_name(name); };
  auto add = options.add_options();
  if (activity == Activity::kRun) add("record", "also write recording/, for 'nicasim replay'");
  add("waves", "also write waves.fst; each of the next six options implies this");
  add("waves-from", text("TIME"), "from this simulated time on");
  add("waves-to", text("TIME"), "up to this one");
  add("waves-scope", texts("SCOPE"), "only this, such as h0.threshold; repeatable");
  add("waves-on", texts("EVENT"),
      fmt::format("only around the first {}; repeatable", trigger_names(activity)).c_str());
  add("waves-around", text("TIME"),
      fmt::format("how long before and after that event ({})",
                  format_time(replay::WaveOptions{}.around))
          .c_str());
  add("waves-format", text("fst|vcd"), "vcd writes waves.vcd instead (fst)");
}

replay::InstrumentOptions read_instrument_options(const po::variables_map& values,
                                                  Activity activity) {
  replay::WaveOptions waves;
  bool wanted = values.count("waves") != 0;
  const auto each = [&](const char* name, const auto& use) {
    if (values.count(name) == 0) return;
    wanted = true;
    const auto* const several = boost::any_cast<Strings>(&values[name].value());
    try {
      for (const std::string& text : several ? *several : Strings{values[name].as<std::string>()}) {
        use(text);
      }
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("--{}: {}", name, error.what()));
    }
  };

  if (values.count("waves-from") != 0 && values.count("from") != 0) {
    throw std::invalid_argument("--from and --waves-from are the same option: give only one");
  }
  for (const char* name : {"waves-from", "from"}) {
    each(name, [&](const auto& time) { waves.window.from = parse_time(time); });
  }
  each("waves-to", [&](const auto& time) {
    waves.window.to = parse_time(time);
    if (waves.window.to < waves.window.from) throw std::invalid_argument("it is before the start");
  });
  each("waves-scope", [&](const auto& scope) { waves.scopes.push_back(scope); });
  each("waves-on",
       [&](const auto& event) { waves.triggers.push_back(parse_trigger(event, activity)); });
  each("waves-around", [&](const auto& time) {
    if (waves.triggers.empty()) throw std::invalid_argument("it needs --waves-on");
    waves.around = parse_time(time);
  });
  each("waves-format", [&](const auto& format) { waves.vcd = parse_is_vcd(format); });

  return {.waves = wanted ? std::optional(waves) : std::nullopt,
          .record = values.count("record") != 0};
}

}  // namespace nicasim::cli
