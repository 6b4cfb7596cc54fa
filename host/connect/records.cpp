#include "host/connect/records.h"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

constexpr std::uint32_t kLargestQpNumber = 0xffffff;

// Infinity sends its structures as they lie in the memory of a little-endian 64-bit machine.
static_assert(std::endian::native == std::endian::little);

struct Token {
  std::uint64_t owner;  // a pointer, which means nothing to the peer
  std::uint32_t type;   // 0 is a buffer
  std::uint32_t padding;
  std::uint64_t size;
  std::uint64_t address;
  std::uint32_t lkey;
  std::uint32_t rkey;
};
static_assert(sizeof(Token) == kTokenSize);

struct InfinityRecord {
  std::uint16_t lid;
  std::uint16_t padding;
  std::uint32_t qp_number;
  std::uint32_t first_psn;
  std::uint32_t user_data_size;
  std::array<char, kInfinityMaxUserData + 1> user_data;
};
static_assert(sizeof(InfinityRecord) == kInfinityRecordSize);

template <typename Layout>
std::string bytes_of(const Layout& layout) {
  return {reinterpret_cast<const char*>(&layout), sizeof layout};
}

template <typename Layout>
Layout layout_of(std::string_view bytes) {
  Layout layout;
  std::memcpy(&layout, bytes.data(), sizeof layout);
  return layout;
}

std::string hex(std::uint64_t value, std::size_t digits) {
  std::string text(digits, '0');
  for (auto digit = text.rbegin(); digit != text.rend(); ++digit, value >>= 4) {
    *digit = "0123456789abcdef"[value & 0xf];
  }
  return text;
}

// Reads the hex fields of a perftest record in turn.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t take(const std::string& name, std::size_t digits, char terminator = ':') {
    const std::string_view field = rest_.substr(0, rest_.find(terminator));
    const char* const end = field.data() + field.size();
    std::uint64_t value = 0;
    if (field.size() != digits || field.size() == rest_.size() ||
        std::from_chars(field.data(), end, value, 16).ptr != end) {
      reject(name + " is " + printable(field) + ", not " + std::to_string(digits) +
             " hex digits and a " + (terminator == ':' ? "colon" : "NUL") +
             (field.starts_with('%') ? "; the peer sent its format text, as libhermit does" : ""));
    }
    rest_.remove_prefix(digits + 1);
    return value;
  }

  void expect_end() const {
    if (rest_.size() == 1 && rest_[0] == '\0') return;
    reject("the SRQ number is followed by " + printable(rest_) + ", not a NUL");
  }

 private:
  [[noreturn]] static void reject(const std::string& fault) {
    fail(EBADMSG, "perftest record: " + fault);
  }

  std::string_view rest_;
};

}  // namespace

UserData encode_token(const RemoteBuffer& buffer) {
  return bytes_of(Token{.size = buffer.size, .address = buffer.address, .rkey = buffer.rkey});
}

RemoteBuffer decode_token(std::string_view user_data) {
  if (user_data.size() < kTokenSize) {
    fail(EBADMSG, "the user data has " + std::to_string(user_data.size()) +
                      " bytes, too few for a region token");
  }
  const auto token = layout_of<Token>(user_data);
  return {token.address, token.size, token.rkey};
}

std::string encode_perftest(const Record& record) {
  const RemoteBuffer buffer =
      record.user_data.size() == kTokenSize ? decode_token(record.user_data) : RemoteBuffer{};
  if (!record.user_data.empty() && record.user_data != encode_token(buffer)) {
    fail(EMSGSIZE, "the only user data that a perftest record carries is a region token");
  }
  const Endpoint& endpoint = record.endpoint;
  std::string text = hex(endpoint.lid, 4) + ':' + hex(endpoint.reads, 4) + ':' +
                     hex(endpoint.qp_number, 6) + ':' + hex(endpoint.first_psn, 6) + ':' +
                     hex(buffer.rkey, 8) + ':' + hex(buffer.address, 16) + ':';
  const std::string no_srq = hex(0, 8);
  if (!endpoint.gid) return text + no_srq + '\0';
  for (const std::uint8_t byte : endpoint.gid->raw) text += hex(byte, 2) + ':';
  return text + no_srq + ':' + '\0';
}

std::size_t perftest_record_size(std::string_view start) {
  return start.find('\0') < kPerftestLidRecordSize ? kPerftestLidRecordSize
                                                   : kPerftestGidRecordSize;
}

Record decode_perftest(std::string_view bytes) {
  Fields fields(bytes);
  Endpoint endpoint;
  RemoteBuffer buffer;
  endpoint.lid = fields.take("the LID", 4);
  endpoint.reads = fields.take("the number of outstanding reads", 4);
  endpoint.qp_number = fields.take("the QPN", 6);
  endpoint.first_psn = fields.take("the PSN", 6);
  buffer.rkey = fields.take("the rkey", 8);
  buffer.address = fields.take("the buffer address", 16);
  if (bytes.size() == kPerftestLidRecordSize) {
    fields.take("the SRQ number", 8, '\0');
  } else {
    ibv_gid& gid = endpoint.gid.emplace();
    for (std::size_t index = 0; index < sizeof gid.raw; ++index) {
      gid.raw[index] = fields.take("GID byte " + std::to_string(index), 2);
    }
    fields.take("the SRQ number", 8);
    fields.expect_end();
  }
  return {endpoint, buffer == RemoteBuffer{} ? UserData() : encode_token(buffer)};
}

std::string encode_infinity(const Record& record) {
  check_fits(record.user_data, kInfinityMaxUserData, "an Infinity record");
  InfinityRecord layout{.lid = record.endpoint.lid,
                        .qp_number = record.endpoint.qp_number,
                        .first_psn = record.endpoint.first_psn,
                        .user_data_size = static_cast<std::uint32_t>(record.user_data.size())};
  record.user_data.copy(layout.user_data.data(), layout.user_data.size());
  return bytes_of(layout);
}

Record decode_infinity(std::string_view bytes) {
  const auto require_within = [](const char* name, std::size_t value, std::size_t least,
                                 std::size_t most) {
    if (value >= least && value <= most) return;
    fail(EBADMSG, std::string("Infinity record: ") + name + " is " + std::to_string(value) +
                      ", outside " + std::to_string(least) + " to " + std::to_string(most));
  };
  require_within("the size", bytes.size(), kInfinityRecordSize, kInfinityRecordSize);
  const auto layout = layout_of<InfinityRecord>(bytes);
  require_within("the LID", layout.lid, 1, 0xbfff);
  require_within("the QPN", layout.qp_number, 0, kLargestQpNumber);
  require_within("the user data length", layout.user_data_size, 0, kInfinityMaxUserData);
  // Infinity draws PSNs of up to 32 bits, of which adapters take the low 24.
  return {
      {.lid = layout.lid, .qp_number = layout.qp_number, .first_psn = layout.first_psn & kPsnMask},
      {layout.user_data.data(), layout.user_data_size}};
}

void check_fits(const UserData& user_data, std::size_t limit, const std::string& carrier) {
  if (user_data.size() <= limit) return;
  fail(EMSGSIZE, "the user data has " + std::to_string(user_data.size()) + " bytes, and " +
                     carrier + " carries " + std::to_string(limit));
}

std::string printable(std::string_view bytes) {
  constexpr std::size_t kShown = 24;
  std::string text = "\"";
  for (const char byte : bytes.substr(0, kShown)) {
    text += byte >= ' ' && byte <= '~' ? std::string(1, byte) : "\\x" + hex(byte, 2);
  }
  return text + (bytes.size() > kShown ? "\"..." : "\"");
}

}  // namespace nicasim::connect
