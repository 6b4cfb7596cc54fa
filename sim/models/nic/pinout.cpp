#include "sim/models/nic/pinout.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <stdexcept>

#include "sim/core/nearest.h"

namespace nicasim::nic {
namespace {

constexpr unsigned kMostStreamBits = 512;  // tkeep then fits a word

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw std::invalid_argument(fmt::format(format, std::forward<Args>(args)...));
}

template <typename Action>
auto as_part_of(const Choice& choice, const Action& action) try {
  return action();
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument(choice.origin + error.what());
}

bool strip_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

// In lower case, and without a mark of direction or a last underscore.
std::string bare(std::string_view name) {
  std::string text(name);
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  strip_suffix(text, "_i") || strip_suffix(text, "_o") || strip_suffix(text, "_");
  return text;
}

// "s_axis" for s_axis_tdata, s_axis_data or S_AXIS_TDATA_i in the role "tdata".
std::optional<std::string> prefix_of(std::string_view name, std::string_view role) {
  std::string text = bare(name);
  if (!strip_suffix(text, role) && !(role[0] == 't' && strip_suffix(text, role.substr(1)))) {
    return {};
  }
  strip_suffix(text, "_");
  return text;
}

// The parts between underscores, without their numbers.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : bare(name)) {
    if (std::isalpha(letter) != 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool has_word_ending(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(words_of(name), [&](const std::string& word) {
    return std::ranges::any_of(endings, [&](auto ending) { return word.ends_with(ending); });
  });
}

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

// "rst" and "areset", but not "first".
bool is_reset_word(std::string word) {
  if (!strip_suffix(word, "rst") && !strip_suffix(word, "reset")) return false;
  return is_among(word, {"", "a", "s", "h", "p", "sys", "rx", "tx", "core", "user"});
}

bool looks_like_clock(std::string_view name) {
  return has_word_ending(name, {"clk", "clock"}) &&
         !is_among(words_of(name).back(), {"en", "enable", "sel", "locked"});
}

// The level at which the port resets, if it seems to be a reset.
std::optional<bool> reset_level(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (is_among(words.back(), {"done", "busy"})) return {};
  for (const std::string& word : words) {
    if (is_reset_word(word)) return !is_among(words.back(), {"n", "ni", "b", "l"});
    if (word.empty()) continue;
    if ((word.back() == 'n' || word.back() == 'b') &&
        is_reset_word(word.substr(0, word.size() - 1))) {
      return false;
    }
    if (word.front() == 'n' && is_reset_word(word.substr(1))) return false;
  }
  return {};
}

template <typename Items, typename Name>
std::string listed(const Items& items, const Name& name) {
  std::string text;
  for (const auto& item : items)
    text.append(text.empty() ? "" : ", ").append(std::invoke(name, item));
  return text;
}

}  // namespace

struct Pinout::Interface {
  enum Need { kRequired, kOptional };
  struct Signal {
    std::string_view role;
    Pin& pin;
    bool is_input;
    Need need = kRequired;

    bool is_one_bit() const {
      return role.ends_with("valid") || role.ends_with("ready") || role == "tlast";
    }
  };

  std::string key;  // in the testbed file
  std::string description;
  Need need;
  std::vector<Signal> signals;
};

Pinout::Pinout(const std::vector<Port>& ports, const Roles& roles)
    : all_(ports.begin(), ports.end()) {
  for (const Pin& pin : all_) {
    if (pin.is_input()) pin.drive(Value());
  }
  bind_stream(rx, true, roles.rx);
  bind_stream(tx, false, roles.tx);
  bind_registers(roles.registers);
  if (!roles.idle.text.empty()) idle = take(roles.idle, false, true);
  for (const auto& constant : roles.inputs) {
    as_part_of(constant.second, [&] {
      const Pin pin = find_free_input(constant.first);
      pin.drive(Value::parse(constant.second.text));
      constants_.insert(pin.name());
    });
  }
  bind_clocks_and_resets(roles);
}

Pin Pinout::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Pin::name);
  if (found != all_.end()) return *found;
  std::vector<std::string_view> names;
  std::ranges::transform(all_, std::back_inserter(names), &Pin::name);
  refuse("the design has no port '{}'; {}", name, suggest(name, names, "ports"));
}

Pin Pinout::find_free_input(std::string_view name) const {
  const Pin pin = find(name);
  if (!pin.is_input()) refuse("{} is an output", name);
  if (taken_.contains(name)) refuse("{} is driven by the simulator", name);
  return pin;
}

Pin Pinout::take(const Pin& pin, bool input, bool one_bit) {
  if (pin.is_input() != input) refuse("{} must be an {}", pin.name(), input ? "input" : "output");
  if (one_bit && pin.width() != 1) refuse("{} has {} bits, not 1", pin.name(), pin.width());
  if (!taken_.insert(pin.name()).second) refuse("{} has another role already", pin.name());
  return pin;
}

Pin Pinout::take(const Choice& choice, bool input, bool one_bit) {
  return as_part_of(choice, [&] { return take(find(choice.text), input, one_bit); });
}

Pin Pinout::with_prefix(std::string_view prefix, std::string_view role) const {
  const auto found = std::ranges::find_if(
      all_, [&](const Pin& pin) { return prefix_of(pin.name(), role) == prefix; });
  return found == all_.end() ? Pin() : *found;
}

// Those that have every required signal.
std::vector<std::string> Pinout::prefixes_for(const Interface& interface) const {
  std::vector<std::string> prefixes;
  for (const Pin& first : all_) {
    const auto prefix = prefix_of(first.name(), interface.signals.front().role);
    const auto is_met = [&](const Interface::Signal& signal) {
      const Pin pin = with_prefix(*prefix, signal.role);
      return signal.need == Interface::kOptional || (pin && pin.is_input() == signal.is_input);
    };
    if (prefix && std::ranges::all_of(interface.signals, is_met)) prefixes.push_back(*prefix);
  }
  return prefixes;
}

std::optional<std::string> Pinout::choose_prefix(const Interface& interface,
                                                 const InterfaceChoice& choice) const {
  std::vector<std::string> prefixes = prefixes_for(interface);
  if (!choice.prefix.origin.empty()) {
    const std::string wanted = bare(choice.prefix.text);
    if (std::ranges::count(prefixes, wanted) != 0) return wanted;
    refuse("{}no {} has the prefix '{}'; {}", choice.prefix.origin, interface.description,
           choice.prefix.text, suggest(wanted, {prefixes.begin(), prefixes.end()}, "others"));
  }
  if (!choice.signals.empty()) return {};
  if (prefixes.size() == 1) return prefixes.front();
  if (prefixes.empty()) {
    if (interface.need == Interface::kOptional) return {};
    refuse(
        "the design has no {} with ports named as usual (PREFIX_tdata, tkeep, tlast, tvalid). "
        "Name them in a testbed file, under [nic.{}]",
        interface.description, interface.key);
  }

  const std::string all = listed(prefixes, std::identity());
  std::erase_if(prefixes,
                [&](const auto& prefix) { return !has_word_ending(prefix, {interface.key}); });
  if (prefixes.size() == 1) return prefixes.front();
  refuse(
      "the design has more than one {}: {}. Choose in a testbed file, with {} = \"PREFIX\" under "
      "[[nic]]",
      interface.description, all, interface.key);
}

void Pinout::bind(const Interface& interface, const InterfaceChoice& choice) {
  const std::optional<std::string> prefix = choose_prefix(interface, choice);
  if (!prefix && choice.signals.empty()) return;
  for (const Interface::Signal& signal : interface.signals) {
    const auto chosen = choice.signals.find(std::string(signal.role));
    if (chosen != choice.signals.end()) {
      signal.pin = take(chosen->second, signal.is_input, signal.is_one_bit());
    } else if (const Pin pin = prefix ? with_prefix(*prefix, signal.role) : Pin()) {
      // A wider tuser carries something else than an error flag.
      if (signal.role == "tuser" && pin.width() != 1) continue;
      signal.pin = take(pin, signal.is_input, signal.is_one_bit());
    } else if (signal.need == Interface::kRequired) {
      refuse("{}{} needs {} too", choice.signals.begin()->second.origin, interface.key,
             signal.role);
    }
  }
}

void Pinout::bind_stream(StreamPins& stream, bool inward, const InterfaceChoice& choice) {
  bind({inward ? "rx" : "tx",
        inward ? "input stream" : "output stream",
        Interface::kRequired,
        {{"tdata", stream.data, inward},
         {"tkeep", stream.keep, inward},
         {"tlast", stream.last, inward},
         {"tvalid", stream.valid, inward},
         {"tready", stream.ready, !inward, Interface::kOptional},
         {"tuser", stream.user, inward, Interface::kOptional}}},
       choice);
  const unsigned bits = stream.data.width();
  if (bits % 8 != 0 || bits > kMostStreamBits) {
    refuse("{} has {} bits, and a stream has whole bytes, up to {} bits", stream.data.name(), bits,
           kMostStreamBits);
  }
  if (stream.keep.width() != bits / 8) {
    refuse("{} has {} bits, and needs one for each of the {} bytes of {}", stream.keep.name(),
           stream.keep.width(), bits / 8, stream.data.name());
  }
}

void Pinout::bind_registers(const InterfaceChoice& choice) {
  RegisterPins& bus = registers;
  bind({"registers",
        "AXI-Lite port",
        Interface::kOptional,
        {{"awaddr", bus.awaddr, true},
         {"awvalid", bus.awvalid, true},
         {"awready", bus.awready, false},
         {"wdata", bus.wdata, true},
         {"wstrb", bus.wstrb, true, Interface::kOptional},
         {"wvalid", bus.wvalid, true},
         {"wready", bus.wready, false},
         {"bresp", bus.bresp, false, Interface::kOptional},
         {"bvalid", bus.bvalid, false},
         {"bready", bus.bready, true},
         {"araddr", bus.araddr, true},
         {"arvalid", bus.arvalid, true},
         {"arready", bus.arready, false},
         {"rdata", bus.rdata, false},
         {"rresp", bus.rresp, false, Interface::kOptional},
         {"rvalid", bus.rvalid, false},
         {"rready", bus.rready, true}}},
       choice);
}

void Pinout::bind_clocks_and_resets(const Roles& roles) {
  for (const Choice& choice : roles.clocks) clocks.push_back(take(choice, true, true));
  for (const Choice& choice : roles.resets_high) resets_high.push_back(take(choice, true, true));
  for (const Choice& choice : roles.resets_low) resets_low.push_back(take(choice, true, true));
  const bool guess_resets = roles.resets_high.empty() && roles.resets_low.empty();

  for (const Pin& pin : unset_inputs()) {
    if (pin.width() != 1) continue;
    if (const std::optional<bool> level = reset_level(pin.name())) {
      if (guess_resets) (*level ? resets_high : resets_low).push_back(take(pin, true, true));
    } else if (roles.clocks.empty() && looks_like_clock(pin.name())) {
      clocks.push_back(take(pin, true, true));
    }
  }
  if (clocks.empty()) {
    refuse(
        "no input is named like a clock. Name it in a testbed file, with clock = \"PORT\" under "
        "[[nic]]");
  }
}

std::vector<Pin> Pinout::unset_inputs() const {
  std::vector<Pin> pins = all_;
  std::erase_if(pins, [&](const Pin& pin) {
    return !pin.is_input() || taken_.contains(pin.name()) || constants_.contains(pin.name());
  });
  return pins;
}

std::string Pinout::describe() const {
  std::string text = fmt::format("rx {} ({} bits); tx {} ({} bits)", rx.data.name(),
                                 rx.data.width(), tx.data.name(), tx.data.width());
  const auto add = [&](std::string_view role, const std::vector<Pin>& pins) {
    if (!pins.empty() && pins.front())
      text += fmt::format("; {} {}", role, listed(pins, &Pin::name));
  };
  add("registers", {registers.awaddr});
  add("clock", clocks);
  add("reset_high", resets_high);
  add("reset_low", resets_low);
  add("idle", {idle});
  add("held at 0:", unset_inputs());
  return text;
}

}  // namespace nicasim::nic
