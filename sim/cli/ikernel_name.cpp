#include "sim/cli/ikernel_name.h"

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>

namespace nicasim::cli {
namespace {

// So that the name of each of its counters fits the manager's protocol.
constexpr std::size_t kLongestName = 20;

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// Of IEEE 1800-2017, with the names in its package std.
constexpr std::string_view kKeywords =
    " accept_on alias always always_comb always_ff always_latch and assert assign assume automatic "
    "before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle "
    "checker class clocking cmos config const constraint context continue cover covergroup "
    "coverpoint cross deassign default defparam design disable dist do edge else end endcase "
    "endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface "
    "endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable "
    "endtask enum event eventually expect export extends extern final first_match for force "
    "foreach forever fork forkjoin function generate genvar global highz0 highz1 if iff ifnone "
    "ignore_bins illegal_bins implements implies import incdir include initial inout input inside "
    "instance int integer interconnect interface intersect join join_any join_none large let "
    "liblist library local localparam logic longint macromodule mailbox matches medium modport "
    "module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or "
    "output package packed parameter pmos posedge primitive priority process program property "
    "protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc "
    "randcase randomize randsequence rcmos real realtime ref reg reject_on release repeat "
    "restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime s_until "
    "s_until_with scalared semaphore sequence shortint shortreal showcancelled signed small soft "
    "solve specify specparam static std string strong strong0 strong1 struct super supply0 "
    "supply1 sync_accept_on sync_reject_on table tagged task this throughout time timeprecision "
    "timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique "
    "unique0 unsigned until until_with untyped use uwire var vectored virtual void wait "
    "wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor ";

bool is_well_formed(const std::string& name) {
  return name.find_first_of(kLetters) == 0 && name.back() != '_' &&
         name.find("__") == std::string::npos &&
         name.find_first_not_of(std::string(kLetters) + "0123456789_") == std::string::npos;
}

// Each module, interface and package has a file of its name, but for the generated regs_pkg.
bool is_taken(const std::string& name, const std::filesystem::path& rtl) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(rtl)) {
    const std::string file = entry.path().filename();
    if (file == name + ".sv" || file == name + "_pkg.sv") return true;
  }
  return name == "regs" || name.starts_with("nicasim");
}

}  // namespace

void check_ikernel_name(const std::string& name, const std::filesystem::path& rtl) {
  const auto refuse = [&](std::string_view reason) {
    throw std::invalid_argument(fmt::format("'{}' cannot name an ikernel: {}", name, reason));
  };
  if (!is_well_formed(name)) {
    refuse(
        "start with a letter, and use lower-case letters, digits and single underscores between "
        "them");
  }
  if (name.size() > kLongestName) refuse(fmt::format("use at most {} characters", kLongestName));
  if (kKeywords.find(' ' + name + ' ') != std::string_view::npos) {
    refuse("SystemVerilog reserves that word");
  }
  if (name.ends_with("_t") || name.ends_with("_e") || name.ends_with("_pkg")) {
    refuse("that ending is for types and packages");
  }
  if (is_taken(name, rtl)) refuse("a part of nicasim has that name");
}

}  // namespace nicasim::cli
