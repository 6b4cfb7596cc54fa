#include "sim/cli/command_line.h"

#include "sim/core/nearest.h"

namespace nicasim::cli {
namespace {

// Word processors turn "--" into one of these.
bool starts_with_dash(std::string_view word) {
  return word.starts_with("\u2013") || word.starts_with("\u2014");
}

[[noreturn]] void refuse_option(const std::string& word, const po::options_description& options) {
  std::vector<std::string_view> names;
  for (const auto& option : options.options()) names.emplace_back(option->long_name());
  const std::string typed = word.substr(0, word.find('='));
  const auto first_letter =
      std::ranges::find_if(typed, [](unsigned char letter) { return std::isalnum(letter) != 0; });
  throw std::invalid_argument(
      fmt::format("there is no option '{}'; {}", typed,
                  suggest(std::string(first_letter, typed.end()), names, "options", "--")));
}

po::parsed_options parse(const Arguments& arguments, const po::options_description& options) try {
  namespace style = po::command_line_style;
  // Boost would read -hosts as -h and more.
  return po::command_line_parser(arguments)
      .options(options)
      .style(style::default_style & ~style::allow_guessing)
      .extra_parser([&](const std::string& word) {
        const std::string name = word.substr(0, word.find('='));
        if (name.size() > 2 && name[0] == '-' && options.find_nothrow(name.substr(1), false)) {
          refuse_option(word, options);
        }
        return std::pair<std::string, std::string>();
      })
      .run();
} catch (const po::unknown_option& error) {
  refuse_option(error.get_option_name(), options);
}

}  // namespace

CommandLine::CommandLine(const Arguments& arguments, const po::options_description& options,
                         std::string_view advice, std::size_t most_words)
    : parsed_(parse(arguments, options)) {
  for (const po::option& option : parsed_.options) {
    if (!option.string_key.empty()) continue;
    const std::string& word = words_.emplace_back(option.value.at(0));
    if (words_.size() <= most_words) continue;
    if (starts_with_dash(word)) refuse_option(word, options);
    throw std::invalid_argument(fmt::format("unexpected word '{}'; {}", word, advice));
  }
  po::store(parsed_, values_);
  if (!has("help")) po::notify(values_);
}

void add_module_option(po::options_description& options) {
  options.add_options()("module", value<Arguments>("PATH"),
                        "load a SystemC module, as PATH[,NAME=VALUE]...; repeatable");
}

std::vector<ModuleSpec> read_modules(const CommandLine& line) {
  std::vector<ModuleSpec> modules;
  line.with<Arguments>("module", [&](const Arguments& texts) {
    for (const std::string& text : texts) modules.push_back(ModuleSpec::parse(text));
  });
  return modules;
}

}  // namespace nicasim::cli
