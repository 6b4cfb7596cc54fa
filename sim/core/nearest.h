#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nicasim {

// What to tell someone who wrote `word` and should have written one of `known`: "did you mean
// 'x'?", or the nearest and the whole list if it is not close. `plural` is as in "keys here",
// and `prefix` goes before each word that is shown.
std::string suggest(std::string_view word, const std::vector<std::string_view>& known,
                    std::string_view plural, std::string_view prefix = "");

}  // namespace nicasim
