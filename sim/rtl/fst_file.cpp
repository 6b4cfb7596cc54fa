#include "sim/rtl/fst_file.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <stdexcept>

#include "sim/rtl/fst_reader.h"

namespace nicasim::fpga {
namespace {

namespace fs = std::filesystem;

struct Path {
  std::string plain;
  std::string marked;

  Path with(const std::string& name, const std::string& mark = {}) const {
    const char* const dot = plain.empty() ? "" : ".";
    return {plain + dot + name, marked + dot + name + mark};
  }
};

[[noreturn]] void refuse(const std::string& name,
                         const std::map<std::string, std::set<std::string>>& scopes_in) {
  std::string parent = name;
  while (!parent.empty() && !scopes_in.contains(parent)) {
    const std::size_t dot = parent.rfind('.');
    parent.resize(dot == std::string::npos ? 0 : dot);
  }
  throw std::invalid_argument(fmt::format("the waveform has no scope or signal '{}'; {} holds {}",
                                          name, parent.empty() ? "it" : parent,
                                          fmt::join(scopes_in.at(parent), ", ")));
}

}  // namespace

std::vector<std::string> dumpvars_spellings(const fs::path& fst, const std::string& name) {
  std::map<std::string, std::set<std::string>> scopes_in;
  std::vector<Path> open(1);
  for (const FstItem& item : read_hierarchy(fst)) {
    Path path;
    if (item.kind == FstItem::Kind::kScope) {
      scopes_in[open.back().plain].insert(item.name);
      path = open.back().with(item.name, item.mark);
      open.push_back(path);
    } else if (item.kind == FstItem::Kind::kSignal) {
      path = open.back().with(item.name.substr(0, item.name.find_first_of(" [")));
    } else {
      open.pop_back();
      continue;
    }
    if (path.plain == name) return {path.plain, path.marked};
  }
  refuse(name, scopes_in);
}

}  // namespace nicasim::fpga
