#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace nicasim {

// What one part reports for stats.json. A dot in a name nests it: "drops.bad_icrc".
using Counters = std::map<std::string, std::uint64_t>;

}  // namespace nicasim
