// With GTKWave's FST library, which the runtime of an older Verilator contains.
#include <gtkwave/fstapi.h>

#include <cstdio>
#include <memory>

#include "sim/core/system_error.h"
#include "sim/rtl/fst_reader.h"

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

std::string mark_of(unsigned char kind) {
  constexpr unsigned char kMarked = 0x80;
  const bool marked =
      kind == FST_ST_VCD_STRUCT || kind == FST_ST_VCD_UNION || kind == FST_ST_VCD_INTERFACE;
  return marked ? std::string(1, static_cast<char>(kMarked | kind)) : "";
}

}  // namespace

std::vector<FstItem> read_hierarchy(const fs::path& fst) {
  const Reader reader = open_reader(fst);
  std::vector<FstItem> items;
  while (const fstHier* const item = fstReaderIterateHier(reader.get())) {
    if (item->htyp == FST_HT_SCOPE) {
      items.push_back({FstItem::Kind::kScope, item->u.scope.name, mark_of(item->u.scope.typ)});
    } else if (item->htyp == FST_HT_VAR) {
      items.push_back({FstItem::Kind::kSignal, item->u.var.name});
    } else if (item->htyp == FST_HT_UPSCOPE) {
      items.push_back({FstItem::Kind::kEndOfScope});
    }
  }
  return items;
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
