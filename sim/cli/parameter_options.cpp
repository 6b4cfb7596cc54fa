#include "sim/cli/parameter_options.h"

#include <cctype>

namespace nicasim::cli {
namespace {

bool has_option(const param::Parameter& parameter, param::Command command) {
  return !parameter.extras.option.empty() && (parameter.extras.commands & command) != 0;
}

bool is_flag(const param::Parameter& parameter) {
  return parameter.syntax.form == param::Form::kBoolean;
}

// "The delay. More about it." becomes "the delay".
std::string first_phrase(std::string_view help) {
  std::string phrase(help.substr(0, help.find(". ")));
  if (phrase.ends_with('.')) phrase.pop_back();
  phrase[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(phrase[0])));
  return phrase;
}

std::string option_help(const param::Parameter& parameter) {
  const param::Extras& extras = parameter.extras;
  std::string help =
      extras.brief.empty() ? first_phrase(parameter.help) : std::string(extras.brief);
  const std::string_view initial = extras.fallback.empty() ? parameter.initial : extras.fallback;
  return is_flag(parameter) || initial.empty() ? help : fmt::format("{} ({})", help, initial);
}

}  // namespace

void add_options(po::options_description& options, param::Command command,
                 const param::Parameters& parameters) {
  auto add = options.add_options();
  for (const param::Parameter& parameter : parameters) {
    if (!has_option(parameter, command)) continue;
    const std::string name(parameter.extras.option);
    const std::string help = option_help(parameter);
    const char* const placeholder = parameter.syntax.placeholder.c_str();
    if (is_flag(parameter)) {
      add(name.c_str(), help.c_str());
    } else if (parameter.is_list) {
      add(name.c_str(), value<Arguments>(placeholder), help.c_str());
    } else {
      add(name.c_str(), value(placeholder), help.c_str());
    }
  }
}

void set_from_options(const CommandLine& line, param::Command command,
                      const param::Parameters& parameters) {
  for (const param::Parameter& parameter : parameters) {
    const std::string name(parameter.extras.option);
    if (!has_option(parameter, command) || !line.has(name.c_str())) continue;
    const auto set = [&](const std::string& text) {
      parameter.set(text, {.is_option = true, .origin = "--" + name + ": "});
    };
    if (is_flag(parameter)) {
      set(parameter.initial == "true" ? "false" : "true");
    } else if (parameter.is_list) {
      parameter.clear();
      line.with<Arguments>(name.c_str(),
                           [&](const Arguments& all) { std::ranges::for_each(all, set); });
    } else {
      line.with(name.c_str(), set);
    }
  }
}

}  // namespace nicasim::cli
