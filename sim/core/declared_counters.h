// A counter is declared once, as a member of a plain struct:
//
//   NICASIM_COUNTER(lost, "drops.loss", "Frames that were lost at random.");
//
// That is the member, its name in stats.json, and its help in docs/counters.md. The member is an
// ordinary integer, so counting is an increment.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sim/core/counters.h"
#include "sim/core/declarations.h"

#define NICASIM_COUNTER(member, name, help) \
  std::uint64_t member = 0;                 \
  NICASIM_DESCRIBE(list.push_back({name, help, self.member}))

// One that is left out of stats.json while it is 0.
#define NICASIM_SPARSE_COUNTER(member, name, help) \
  std::uint64_t member = 0;                        \
  NICASIM_DESCRIBE(list.push_back({name, help, self.member, true}))

// Counters that are named as they occur. The keys of the map replace the last part of the name.
#define NICASIM_COUNTER_FAMILY(member, name, help) \
  ::nicasim::Counters member;                      \
  NICASIM_DESCRIBE(list.push_back({name, help, 0, true, &self.member}))

namespace nicasim {

struct DeclaredCounter {
  std::string_view name;
  std::string_view help;
  std::uint64_t value = 0;
  bool is_sparse = false;
  const Counters* family = nullptr;  // in the struct
};

std::vector<DeclaredCounter> declared_counters(const auto&... structs) {
  std::vector<DeclaredCounter> list;
  (describe_members(structs, list), ...);
  return list;
}

inline Counters by_name(const std::vector<DeclaredCounter>& list) {
  Counters all;
  for (const DeclaredCounter& counter : list) {
    if (counter.family != nullptr) {
      const std::string group(counter.name.substr(0, counter.name.rfind('.') + 1));
      for (const auto& [name, value] : *counter.family) all[group + name] = value;
    } else if (counter.value != 0 || !counter.is_sparse) {
      all.emplace(counter.name, counter.value);
    }
  }
  return all;
}

Counters counters_of(const auto&... structs) {
  return by_name(declared_counters(structs...));
}

}  // namespace nicasim
