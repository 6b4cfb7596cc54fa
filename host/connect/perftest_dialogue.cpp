#include <unistd.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "host/connect/dialogue.h"
#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

// The rounds here are those of this version, and later ones adapt to the version they are told.
constexpr std::string_view kVersion = "6.06";
constexpr double kOldestVersion = 5.70;
constexpr std::size_t kVersionSize = 16;
constexpr std::uint32_t kCacheLine = 64;

class BareDialogue : public Dialogue {
 public:
  using Dialogue::Dialogue;

  ibv_mtu open(const Port& port, const Options& options, Deadline /*deadline*/) override {
    return options.mtu.value_or(port.attributes.active_mtu);
  }

  void send_record(const Record& record, Deadline deadline) override {
    stream().write(encode_perftest(record), kWhat, deadline);
  }

  Record receive_record(Deadline deadline) override {
    std::string bytes = stream().read(kPerftestLidRecordSize, kWhat, deadline);
    stream().read(bytes, perftest_record_size(bytes), kWhat, deadline);
    return decode_perftest(bytes);
  }

 private:
  static constexpr const char* kWhat = "perftest record";
};

class FullDialogue : public BareDialogue {
 public:
  FullDialogue(Stream stream, Role role, PerftestProgram program)
      : BareDialogue(std::move(stream)), role_(role), program_(program) {}

  ibv_mtu open(const Port& port, const Options& options, Deadline deadline) override {
    const ibv_mtu mtu = BareDialogue::open(port, options, deadline);
    compare_versions(deadline);
    // Both only shape the layout of perftest's own buffer.
    swap_number<std::uint32_t>(::sysconf(_SC_PAGESIZE), "cycle buffer size", deadline);
    swap_number(kCacheLine, "cache line size", deadline);
    return agree_on_mtu(mtu, deadline);
  }

  void send_record(const Record& record, Deadline deadline) override {
    ours_ = record;
    BareDialogue::send_record(record, deadline);
  }

  void start(Deadline deadline) override {
    const int barriers = program_ == PerftestProgram::kRdmaBandwidth ? 2 : 3;
    for (int passed = 0; passed < barriers; ++passed) barrier(deadline);
  }

  Report finish(const Report& ours, Deadline deadline) override {
    if (program_ == PerftestProgram::kWriteLatency) return Dialogue::finish(ours, deadline);
    Report theirs;
    if (program_ == PerftestProgram::kRdmaBandwidth) {
      barrier(deadline);
      theirs = swap_reports(ours, deadline);
    }
    barrier(deadline);
    stream().hang_up({"done", sizeof "done"}, deadline);
    return theirs;
  }

 private:
  std::string round(const std::string& ours, const std::string& what, Deadline deadline) {
    if (role_ == Role::kClient) stream().write(ours, what, deadline);
    std::string theirs = stream().read(ours.size(), what, deadline);
    if (role_ == Role::kServer) stream().write(ours, what, deadline);
    return theirs;
  }

  template <typename Unsigned>
  Unsigned swap_number(Unsigned ours, const std::string& what, Deadline deadline) {
    std::string big_endian(sizeof ours, '\0');
    for (auto byte = big_endian.rbegin(); byte != big_endian.rend(); ++byte, ours >>= 8) {
      *byte = static_cast<char>(ours);
    }
    Unsigned theirs = 0;
    for (const char byte : round(big_endian, what, deadline)) {
      theirs = theirs << 8 | static_cast<std::uint8_t>(byte);
    }
    return theirs;
  }

  void compare_versions(Deadline deadline) {
    std::string ours(kVersion);
    ours.resize(kVersionSize);
    const std::string padded = round(ours, "perftest version", deadline);
    const std::string theirs = padded.substr(0, padded.find('\0'));
    const char* const end = theirs.data() + theirs.size();
    double version = 0;
    if (theirs.empty() || std::from_chars(theirs.data(), end, version).ptr != end) {
      fail(EBADMSG, "perftest opening: the version is " + printable(theirs) +
                        ", not a number; does the peer skip the opening rounds?");
    }
    if (version < kOldestVersion) {
      fail(EPROTONOSUPPORT, "perftest opening: the version is " + theirs + ", older than 5.70");
    }
  }

  ibv_mtu agree_on_mtu(ibv_mtu ours, Deadline deadline) {
    const std::string theirs = round(std::to_string(ours) + '\0', "path MTU", deadline);
    const int code = theirs[0] - '0';
    if (code < IBV_MTU_256 || code > IBV_MTU_4096 || theirs[1] != '\0') {
      fail(EBADMSG, "perftest opening: the path MTU is " + printable(theirs) + ", not 1 to 5");
    }
    return std::min(ours, static_cast<ibv_mtu>(code));
  }

  // A barrier repeats the round of records.
  void barrier(Deadline deadline) {
    if (role_ == Role::kClient) BareDialogue::send_record(ours_, deadline);
    receive_record(deadline);
    if (role_ == Role::kServer) BareDialogue::send_record(ours_, deadline);
  }

  Report swap_reports(const Report& ours, Deadline deadline) {
    const auto swap_double = [&](double value, const char* what) {
      return std::bit_cast<double>(
          swap_number(std::bit_cast<std::uint64_t>(value), what, deadline));
    };
    return {swap_number(ours.message_size, "message size", deadline),
            swap_number(ours.iterations, "iteration count", deadline),
            swap_double(ours.peak_mib_per_second, "peak bandwidth"),
            swap_double(ours.mean_mib_per_second, "mean bandwidth"),
            swap_double(ours.million_messages_per_second, "message rate")};
  }

  Role role_;
  PerftestProgram program_;
  Record ours_;
};

}  // namespace

std::unique_ptr<Dialogue> perftest_dialogue(Stream stream, Role role, const Options& options) {
  if (options.exchange == Exchange::kPerftestBare) {
    return std::make_unique<BareDialogue>(std::move(stream));
  }
  return std::make_unique<FullDialogue>(std::move(stream), role, options.perftest_program);
}

}  // namespace nicasim::connect
