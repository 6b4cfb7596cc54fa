#include "sim/launch/ctest.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string_view>

namespace nicasim::testbed {
namespace {

std::string quoted_for_shell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "\"";
  for (const char letter : word) {
    if (std::string_view("\"$\\`").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return text + '"';
}

}  // namespace

bool is_under_ctest() {
  // It sets the first when started by hand, and the second for a dashboard.
  return std::getenv("CTEST_INTERACTIVE_DEBUG_MODE") != nullptr ||
         std::getenv("DASHBOARD_TEST_FROM_CTEST") != nullptr;
}

std::string as_written(const std::string& shell_command) {
  std::istringstream words(shell_command);
  std::string word;
  if (!(words >> word) || word != "exec") return shell_command;
  std::string text;
  while (words >> word) {
    if (!word.starts_with("\"$NICASIM_WORD_")) return shell_command;
    const char* const value = std::getenv(word.substr(2, word.size() - 3).c_str());
    if (value == nullptr) return shell_command;
    text += (text.empty() ? "" : " ") + quoted_for_shell(value);
  }
  return text.empty() ? shell_command : text;
}

}  // namespace nicasim::testbed
