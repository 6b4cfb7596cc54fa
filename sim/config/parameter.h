// A parameter is declared once, as a member of a plain struct:
//
//   NICASIM_PARAMETER(Time, latency, 500ns, "network.link_delay", param::delay(),
//                     "The one-way delay of each cable.", .option = "link-delay");
//
// That is the member with its default, then its key, type and help. The testbed file's key, the
// option, their checks, --help and docs/parameters.md all come from it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/config/value_types.h"
#include "sim/core/declarations.h"

// The key starts with its section. It is empty for a parameter that has only an option.
// Any members of param::Extras follow the help.
#define NICASIM_PARAMETER(Member, member, initial, key, type, help, ...) \
  Member member = initial;                                               \
  NICASIM_DESCRIBE(list.push_back(                                       \
      ::nicasim::param::bind<Member>(self.member, initial, type, {key, help, {__VA_ARGS__}})))

// A member that is a struct with parameters of its own.
#define NICASIM_PARAMETERS(Member, member) \
  Member member;                           \
  NICASIM_DESCRIBE(::nicasim::describe_members(self.member, list))

// A key that fills no single member, so that its section's reader interprets it.
#define NICASIM_KEY(key, values, help, ...) \
  NICASIM_DESCRIBE(                         \
      list.push_back({{key, help, {__VA_ARGS__}}, {::nicasim::param::Form::kText, "", values}}))

namespace nicasim {
using namespace std::chrono_literals;
}  // namespace nicasim

namespace nicasim::param {

// kRun stands for `up` too.
enum Command : unsigned { kRun = 1, kFeed = 2, kInline = 4 };

struct Extras {
  std::string_view option;    // a boolean's takes no value, and sets the opposite of the default
  std::string_view brief;     // for --help, in place of the help's first sentence
  unsigned commands = kRun;   // those that have the option
  std::string_view fallback;  // the default in words, where the member's value does not tell it
};

struct Declaration {
  std::string_view key;
  std::string_view help;  // whole sentences, in Markdown
  Extras extras;

  std::string_view section() const {
    const std::size_t dot = key.rfind('.');
    return key.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
  std::string_view name() const { return key.substr(key.rfind('.') + 1); }
};

// A parameter of one object, which must outlive it.
struct Parameter : Declaration {
  Syntax syntax;
  std::string initial;  // the default, as a user would write it
  bool changed = false;
  // Sets the member, or adds to a list. Throws std::invalid_argument. Absent for a NICASIM_KEY.
  std::function<void(const std::string&, const Source&)> set;
  bool is_list = false;
  std::function<void()> clear;  // of a list
};

using Parameters = std::vector<Parameter>;

template <typename Struct>
Parameters parameters_of(Struct& object) {
  Parameters list;
  describe_members(object, list);
  return list;
}

// How a type's values go into a member, which may also be optional or a list, and out again.
template <typename Member, typename Value>
struct Storage {
  static void put(Member& member, const Value& value) { member = static_cast<Member>(value); }
  static std::string show(const Member& member, const Type<Value>& type) {
    return type.show(static_cast<Value>(member));
  }
};

template <typename Element, typename Value>
requires(
    !std::is_same_v<std::optional<Element>, Value>) struct Storage<std::optional<Element>, Value> {
  static void put(std::optional<Element>& member, const Value& value) {
    member = static_cast<Element>(value);
  }
  static std::string show(const std::optional<Element>& member, const Type<Value>& type) {
    return member ? type.show(static_cast<Value>(*member)) : "";
  }
};

template <typename Element, typename Value>
struct Storage<std::vector<Element>, Value> {
  static constexpr bool kIsList = true;
  static void put(std::vector<Element>& member, const Value& value) {
    member.push_back(static_cast<Element>(value));
  }
  static std::string show(const std::vector<Element>& member, const Type<Value>& type) {
    std::string all;
    for (const Element& one : member) {
      all += (all.empty() ? "" : ", ") + type.show(static_cast<Value>(one));
    }
    return all;
  }
};

template <typename Member, typename Value>
Parameter bind(Member& member, const Member& initial, const Type<Value>& type,
               const Declaration& declaration) {
  using Access = Storage<Member, Value>;
  Parameter parameter{declaration, type.syntax};
  if (type.show) {
    parameter.initial = Access::show(initial, type);
    parameter.changed = Access::show(member, type) != parameter.initial;
  }
  parameter.set = [&member, parse = type.parse](const std::string& text, const Source& source) {
    Access::put(member, parse(text, source));
  };
  if constexpr (requires { Access::kIsList; }) {
    parameter.is_list = true;
    parameter.clear = [&member] { member.clear(); };
  }
  return parameter;
}

}  // namespace nicasim::param
