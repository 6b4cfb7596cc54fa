// What the TCP exchanges put on the wire. A decoder throws EBADMSG naming the field at fault.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nicasim::connect {

using UserData = std::string;  // any bytes

inline constexpr std::uint32_t kPsnMask = 0xffffff;

// What one queue pair must know of the other.
struct Endpoint {
  std::uint16_t lid = 0;
  std::optional<ibv_gid> gid;
  std::uint32_t qp_number = 0;
  std::uint32_t first_psn = 0;
  std::uint16_t reads = 1;  // how many READs and atomics it can be answering at once
};

// Memory that the peer may access.
struct RemoteBuffer {
  std::uint64_t address = 0;
  std::uint64_t size = 0;  // 0 where it is not known
  std::uint32_t rkey = 0;

  bool operator==(const RemoteBuffer&) const = default;
};

// A buffer as user data, laid out as Infinity's region token. Every exchange can carry one.
inline constexpr std::size_t kTokenSize = 40;
UserData encode_token(const RemoteBuffer& buffer);
RemoteBuffer decode_token(std::string_view user_data);  // ignores what follows the token

struct Record {
  Endpoint endpoint;
  UserData user_data;
};

// perftest's key record has the longer form if there is a GID. It has room for the address and key
// of a token, and for no other user data.
inline constexpr std::size_t kPerftestLidRecordSize = 59;
inline constexpr std::size_t kPerftestGidRecordSize = 108;
std::string encode_perftest(const Record& record);
Record decode_perftest(std::string_view bytes);

// How long the record is whose first kPerftestLidRecordSize bytes are given.
std::size_t perftest_record_size(std::string_view start);

inline constexpr std::size_t kInfinityRecordSize = 1040;
inline constexpr std::size_t kInfinityMaxUserData = 1023;
std::string encode_infinity(const Record& record);
Record decode_infinity(std::string_view bytes);

// Throws EMSGSIZE if `user_data` is more than `carrier` can take.
void check_fits(const UserData& user_data, std::size_t limit, const std::string& carrier);

// Bytes from a peer in quotes, made safe to print.
std::string printable(std::string_view bytes);

}  // namespace nicasim::connect
