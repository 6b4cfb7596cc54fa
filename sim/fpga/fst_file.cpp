#include "sim/fpga/fst_file.h"

#include <fmt/format.h>
#include <gtkwave/fstapi.h>

#include <cstdio>
#include <map>
#include <memory>
#include <set>

#include "sim/core/system_error.h"

namespace nicasim::fpga {
namespace {

namespace fs = std::filesystem;

using Reader = std::unique_ptr<void, void (*)(void*)>;

Reader open_reader(const fs::path& fst) {
  Reader reader(fstReaderOpen(fst.c_str()), fstReaderClose);
  if (!reader) {
    throw std::system_error(std::make_error_code(std::errc::io_error),
                            "cannot read back " + fst.string());
  }
  return reader;
}

struct Path {
  std::string plain;
  // Older versions of Verilator end the name of a struct or an interface in a byte for its kind.
  std::string marked;

  Path with(const std::string& name, const std::string& mark = {}) const {
    const char* const dot = plain.empty() ? "" : ".";
    return {plain + dot + name, marked + dot + name + mark};
  }
};

std::string mark_of(unsigned char kind) {
  constexpr unsigned char kMarked = 0x80;
  const bool marked =
      kind == FST_ST_VCD_STRUCT || kind == FST_ST_VCD_UNION || kind == FST_ST_VCD_INTERFACE;
  return marked ? std::string(1, static_cast<char>(kMarked | kind)) : "";
}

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
  const Reader reader = open_reader(fst);
  std::map<std::string, std::set<std::string>> scopes_in;
  std::vector<Path> open(1);
  while (const fstHier* const item = fstReaderIterateHier(reader.get())) {
    Path path;
    if (item->htyp == FST_HT_SCOPE) {
      scopes_in[open.back().plain].insert(item->u.scope.name);
      path = open.back().with(item->u.scope.name, mark_of(item->u.scope.typ));
      open.push_back(path);
    } else if (item->htyp == FST_HT_VAR) {
      const std::string with_range = item->u.var.name;
      path = open.back().with(with_range.substr(0, with_range.find_first_of(" [")));
    } else {
      if (item->htyp == FST_HT_UPSCOPE) open.pop_back();
      continue;
    }
    if (path.plain == name) return {path.plain, path.marked};
  }
  refuse(name, scopes_in);
}

void convert_to_vcd(const fs::path& fst, const fs::path& vcd) {
  const Reader reader = open_reader(fst);
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(vcd.c_str(), "we"), std::fclose);
  const auto require = [&](bool success) {
    if (!success) throw_errno("cannot write " + vcd.string());
  };
  require(file && fstReaderProcessHier(reader.get(), file.get()) != 0);
  fstReaderSetFacProcessMaskAll(reader.get());
  require(fstReaderIterBlocks(reader.get(), nullptr, nullptr, file.get()) != 0);
  require(std::ferror(file.get()) == 0 && std::fclose(file.release()) == 0);
}

}  // namespace nicasim::fpga
