// Gives scopes the names that they have under Verilator 5.006, which the views and options use: a
// space in a model's name begins a new scope, and an array is only a part of its elements' names.
// A newer Verilator's tracer is patched to call these in place of its writer.
#pragma once

#include <sstream>
#include <string>
#include <vector>

namespace nicasim::fpga {

struct TracerScope {
  std::string array;  // the name so far, if it is one
  unsigned written = 0;
};

inline thread_local std::vector<TracerScope> tracer_scopes;

template <typename Writer, typename Kind>
void open_scope(Writer& writer, Kind kind, const std::string& name, const std::string& component) {
  const std::string whole = tracer_scopes.empty() ? name : tracer_scopes.back().array + name;
  TracerScope& scope = tracer_scopes.emplace_back();
  if (kind == Kind::SV_ARRAY) {
    scope.array = whole;
    return;
  }
  std::istringstream words(whole);
  for (std::string word; words >> word; ++scope.written) writer.setScope(kind, word, component);
}

template <typename Writer>
void close_scope(Writer& writer) {
  for (unsigned count = tracer_scopes.back().written; count > 0; --count) writer.upscope();
  tracer_scopes.pop_back();
}

}  // namespace nicasim::fpga
