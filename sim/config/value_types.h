// The types of parameters: how each is written, and which values it allows.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/core/time.h"

namespace nicasim::param {

// What TOML must hold. A quantity is a number, or text with a unit.
enum class Form { kBoolean, kInteger, kQuantity, kText };

// Where a value was written.
struct Source {
  bool is_option = false;
  std::string folder;  // of the testbed file, for relative paths
  std::string origin;  // starts a message about the value, for what can be checked only later
};

struct Syntax {
  Form form;
  std::string placeholder;  // in --help
  std::string values;       // on the reference page
};

template <typename Value>
struct Type {
  Syntax syntax;
  // Throws std::invalid_argument.
  std::function<Value(const std::string&, const Source&)> parse;
  std::function<std::string(const Value&)> show;  // may be absent if there is no default
};

// For std::int64_t and double. Throws std::invalid_argument.
template <typename T>
T within(T value, T least, T most);

Type<bool> boolean();
Type<std::int64_t> integer(std::int64_t least, std::int64_t most);
Type<std::int64_t> count();
Type<std::int64_t> mtu();
Type<std::int64_t> priority();
Type<std::uint64_t> seed();

Type<Time> delay(Time most = std::chrono::seconds(10));
Type<Time> time(Time least, Time most);
// The period of a clock that is given by its frequency.
Type<Time> megahertz(double least, double most);

Type<std::uint64_t> size();
Type<std::uint64_t> size_up_to(std::uint64_t most);

Type<double> probability();
Type<double> probability_below_one();
Type<double> fraction(double least, double most);
Type<double> gbps(double least, double most);
Type<double> whole_gbps(double least, double most);
Type<double> mbps(double least, double most);

Type<std::string> text(std::string values);
// Names become paths, waveform scopes and keys of stats.json.
Type<std::string> name(std::size_t longest = 63);
// Of a file or folder that exists. It becomes absolute.
Type<std::string> path();
Type<std::string> ikernel();

// The position of a word in a list.
Type<std::size_t> word_index(const std::vector<std::string_view>& words);

template <typename Value>
Type<Value> one_of(const std::vector<std::pair<std::string_view, Value>>& choices) {
  std::vector<std::string_view> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const Type<std::size_t> index = word_index(words);
  return {index.syntax,
          [=](const std::string& word, const Source& source) {
            return choices[index.parse(word, source)].second;
          },
          [=](const Value& value) {
            for (const auto& [word, meaning] : choices) {
              if (meaning == value) return std::string(word);
            }
            return std::string();
          }};
}

}  // namespace nicasim::param
