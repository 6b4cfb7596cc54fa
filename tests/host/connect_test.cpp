// The parts of host/connect that need no RDMA device.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <future>

#include "host/connect/dialogue.h"
#include "tests/host/failure.h"

namespace nicasim::connect {
namespace {

using namespace std::string_literals;

const std::string kWithGid =
    "0000:0010:000011:abcdef:00001234:00007f1234567000:"
    "00:00:00:00:00:00:00:00:00:00:ff:ff:0a:00:00:02:00000000:\0"s;
const std::string kWithLid = "0003:0001:000011:abcdef:00001234:00007f1234567000:00000000\0"s;

Deadline ample() {
  return Deadline(std::chrono::minutes(1));
}

Deadline expired() {
  return Deadline(Timeout(0));
}

ibv_gid gid(const char* text) {
  ibv_gid result{};
  ::inet_pton(AF_INET6, text, result.raw);
  return result;
}

SocketAddress address(const std::string& name, std::uint16_t port = 0) {
  return resolve(name, port, ample()).front();
}

TEST(PerftestRecord, DecodesAndEncodesTheFormWithAGid) {
  const Record record = decode_perftest(kWithGid);
  EXPECT_EQ(record.endpoint.reads, 16);
  EXPECT_EQ(record.endpoint.qp_number, 0x11U);
  EXPECT_EQ(record.endpoint.first_psn, 0xabcdefU);
  EXPECT_EQ(to_string(record.endpoint.gid.value()), "::ffff:10.0.0.2");
  EXPECT_EQ(decode_token(record.user_data), (RemoteBuffer{0x7f1234567000, 0, 0x1234}));
  EXPECT_EQ(encode_perftest(record), kWithGid);
  EXPECT_EQ(perftest_record_size(kWithGid.substr(0, 59)), 108U);
}

TEST(PerftestRecord, DecodesAndEncodesTheFormWithALid) {
  const Record record = decode_perftest(kWithLid);
  EXPECT_EQ(record.endpoint.lid, 3);
  EXPECT_FALSE(record.endpoint.gid);
  EXPECT_EQ(encode_perftest(record), kWithLid);
  EXPECT_EQ(perftest_record_size(kWithLid), 59U);
}

TEST(PerftestRecord, NamesTheFieldOfEveryDamagedByte) {
  std::vector<std::pair<std::string, std::size_t>> fields{
      {"the LID", 4}, {"outstanding reads", 4}, {"the QPN", 6},
      {"the PSN", 6}, {"the rkey", 8},          {"the buffer address", 16}};
  for (int byte = 0; byte < 16; ++byte) fields.emplace_back("GID byte " + std::to_string(byte), 2);
  fields.emplace_back("the SRQ number", 9);  // with the NUL

  std::size_t offset = 0;
  for (const auto& [name, digits] : fields) {
    for (const std::size_t end = offset + digits + 1; offset < end; ++offset) {
      for (const char damage : "g -\xff"s) {
        std::string bytes = kWithGid;
        bytes[offset] = damage;
        EXPECT_TRUE(fails(EBADMSG, name + " is", [&] { decode_perftest(bytes); })) << offset;
      }
    }
  }
  EXPECT_EQ(offset, kWithGid.size());
}

TEST(PerftestRecord, NamesAnOversizedField) {
  const std::string bytes = std::string(kWithGid).insert(10, "1").substr(0, 108);
  EXPECT_TRUE(fails(EBADMSG, "the QPN is \"1000011\", not 6", [&] { decode_perftest(bytes); }));
}

TEST(PerftestRecord, RefusesEveryTruncation) {
  for (std::size_t size = 0; size < kWithGid.size(); ++size) {
    EXPECT_TRUE(fails(EBADMSG, "", [&] { decode_perftest(kWithGid.substr(0, size)); })) << size;
  }
}

TEST(PerftestRecord, RecognisesLibhermitsUnexpandedFormat) {
  std::string bytes = kWithGid.substr(0, 33) + "%016Lx:";
  while (bytes.size() < 108) bytes += "%02x:";
  bytes.resize(108);
  EXPECT_TRUE(fails(EBADMSG, "the buffer address is \"%016Lx\"", [&] { decode_perftest(bytes); }));
  EXPECT_TRUE(fails(EBADMSG, "libhermit", [&] { decode_perftest(bytes); }));
}

TEST(PerftestRecord, RefusesUserDataThatItWouldLose) {
  for (const UserData& data : {"hello"s, std::string(kTokenSize, 'x')}) {
    EXPECT_TRUE(fails(EMSGSIZE, "region token", [&] { encode_perftest({{}, data}); }));
  }
  EXPECT_EQ(decode_perftest(encode_perftest({})).user_data, "");
}

std::string infinity_record(const std::string& start) {
  return start + std::string(1040 - start.size(), '\0');
}

TEST(InfinityRecord, HasInfinitysLayout) {
  const std::string bytes = infinity_record("\2\1\0\0\x33\x22\x11\0\x66\x55\x44\0\2\0\0\0hi"s);
  const Record record = decode_infinity(bytes);
  EXPECT_EQ(record.endpoint.lid, 0x102);
  EXPECT_EQ(record.endpoint.qp_number, 0x112233U);
  EXPECT_EQ(record.endpoint.first_psn, 0x445566U);
  EXPECT_EQ(record.user_data, "hi");
  EXPECT_EQ(encode_infinity(record), bytes);
}

TEST(InfinityRecord, TakesTheLow24BitsOfThePsn) {
  EXPECT_EQ(decode_infinity(infinity_record("\1\0\0\0\2\0\0\0\5\0\0\7"s)).endpoint.first_psn, 5U);
}

TEST(InfinityRecord, NamesADamagedField) {
  const auto refuses = [](const std::string& text, const std::string& start) {
    return fails(EBADMSG, text, [&] { decode_infinity(infinity_record(start)); });
  };
  EXPECT_TRUE(refuses("the LID is 0", ""));
  EXPECT_TRUE(refuses("the QPN is 16777216", "\1\0\0\0\0\0\0\1"s));
  EXPECT_TRUE(refuses("the user data length is 1024", "\1\0\0\0\2\0\0\0\0\0\0\0\0\4"s));
  EXPECT_TRUE(fails(EBADMSG, "the size is 3", [] { decode_infinity("abc"); }));
}

TEST(InfinityRecord, CarriesUpTo1023Bytes) {
  Record record{{.lid = 1}, std::string(1023, 'x')};
  EXPECT_EQ(decode_infinity(encode_infinity(record)).user_data, record.user_data);
  record.user_data += 'x';
  EXPECT_TRUE(fails(EMSGSIZE, "1024 bytes", [&] { encode_infinity(record); }));
}

TEST(Token, HasInfinitysLayout) {
  const std::string zeros(16, '\0');
  const std::string bytes = zeros + "\x80\0\0\0\0\0\0\0\1\2\3\4\5\6\7\x08\0\0\0\0\x21\x43\0\0"s;
  const RemoteBuffer buffer{0x0807060504030201, 128, 0x4321};
  EXPECT_EQ(encode_token(buffer), bytes);
  EXPECT_EQ(decode_token(bytes + zeros), buffer);
  EXPECT_TRUE(fails(EBADMSG, "39 bytes", [&] { decode_token(bytes.substr(1)); }));
}

TEST(Buffers, AnSgeIsNeverCutShort) {
  constexpr std::size_t kSize = std::size_t{1} << 32;
  void* const pages = ::mmap(nullptr, kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  const std::span bytes(static_cast<std::uint8_t*>(pages), kSize);
  EXPECT_EQ(Buffer{bytes.subspan(1)}.sge().length, UINT32_MAX);
  EXPECT_TRUE(fails(EMSGSIZE, "4 GiB", [&] { Buffer{bytes}.sge(); }));
  ::munmap(pages, kSize);
}

TEST(Names, EveryFormOfAGidIsAnAddress) {
  for (const char* name : {"192.0.2.1", "::ffff:192.0.2.1", "00000000000000000000FFFFc0000201",
                           "0000:0000:0000:0000:0000:ffff:c000:0201"}) {
    EXPECT_EQ(address(name, 7).to_string(), "192.0.2.1 port 7") << name;
    EXPECT_EQ(address(name).family(), AF_INET);
  }
  EXPECT_EQ(address("20010db8000000000000000000000001", 7).to_string(), "2001:db8::1 port 7");
  EXPECT_EQ(to_string(address("192.0.2.1").gid()), "::ffff:192.0.2.1");
  EXPECT_EQ(address("fe80::1%5").scope(), 5U);
  EXPECT_TRUE(fails(EHOSTUNREACH, "cannot resolve ''", [] { address(""); }));
}

TEST(Deadlines, ForeverDoesNotOverflow) {
  EXPECT_EQ(Deadline(kForever).milliseconds_left(), INT_MAX);
  EXPECT_EQ(Deadline(Timeout::min()).milliseconds_left(), 0);
}

class GidChoice : public testing::Test {
 protected:
  GidChoice() {
    for (const auto& [text, interface] :
         std::vector<std::pair<const char*, std::uint32_t>>{{"fe80::1", 2},
                                                            {"::ffff:192.0.2.1", 2},
                                                            {"2001:db8::1", 2},
                                                            {"fe80::1", 3},
                                                            {"::ffff:203.0.113.1", 3}}) {
      const auto index = static_cast<std::uint32_t>(table_.size());
      table_.push_back({.entry = {gid(text), index, 1, IBV_GID_TYPE_ROCE_V2, interface}});
    }
  }

  std::uint32_t index_for(const std::string& local) const {
    return best_for(table_, address(local)).entry.gid_index;
  }

  std::vector<Port> table_;
};

TEST_F(GidChoice, TakesTheGidOfTheLocalAddress) {
  EXPECT_EQ(index_for("192.0.2.1"), 1U);
  EXPECT_EQ(index_for("2001:db8::1"), 2U);
  EXPECT_EQ(index_for("203.0.113.1"), 4U);
  EXPECT_EQ(index_for("fe80::1%2"), 0U);
  EXPECT_EQ(index_for("fe80::1%3"), 3U);
}

TEST_F(GidChoice, FallsBackToTheSameKindAndThenToARoutableOne) {
  EXPECT_EQ(index_for("127.0.0.1"), 1U);
  EXPECT_EQ(index_for("::1"), 2U);
  table_.erase(table_.begin() + 2);
  EXPECT_EQ(index_for("::1"), 1U);
}

TEST_F(GidChoice, FollowsThePeersKindWithinTheInterface) {
  EXPECT_EQ(sibling_for(table_, table_[1], gid("2001:db8::2"))->entry.gid_index, 2U);
  EXPECT_EQ(sibling_for(table_, table_[4], gid("fe80::2"))->entry.gid_index, 3U);
  EXPECT_FALSE(sibling_for(table_, table_[4], gid("2001:db8::2")));
}

// The two ends of a TCP connection over loopback.
class Tcp : public testing::Test {
 protected:
  // A server's opening rounds against a client that sends `bytes`.
  ibv_mtu open(const std::string& bytes) {
    client_.write(bytes, "opening", ample());
    const Port port{.attributes = {.active_mtu = IBV_MTU_2048}};
    dialogue_ = perftest_dialogue(std::move(server_), Role::kServer, {});
    return dialogue_->open(port, {}, ample());
  }

  static std::string opening(std::string version, const std::string& mtu) {
    version.resize(16);
    return version + "\0\0\x10\0\0\0\0\x40"s + mtu;
  }

  StreamListener listener_{address("127.0.0.1")};
  std::vector<SocketAddress> addresses_{address("127.0.0.1", listener_.port())};
  Stream client_ = Stream::dial(addresses_, ample());
  Stream server_ = listener_.accept(ample());
  std::unique_ptr<Dialogue> dialogue_;
};

TEST_F(Tcp, AMessageLargerThanTheSocketsComesInPieces) {
  std::string message(16 << 20, '\0');
  for (std::size_t index = 0; index < message.size(); index += 997) message[index] = 'x';
  auto writer = std::async(std::launch::async, [&] { client_.write(message, "text", ample()); });
  EXPECT_TRUE(server_.read(message.size(), "text", ample()) == message);
}

TEST_F(Tcp, SaysHowMuchCameBeforeThePeerClosed) {
  client_.write("abc", "text", ample());
  std::ignore = Stream(std::move(client_));
  EXPECT_TRUE(fails(ECONNRESET, "text (3 of 5 bytes", [&] { server_.read(5, "text", ample()); }));
}

TEST_F(Tcp, EveryWaitHasALimit) {
  EXPECT_TRUE(fails(ETIMEDOUT, "a client", [&] { listener_.accept(expired()); }));
  EXPECT_TRUE(fails(ETIMEDOUT, "text (0 of 5", [&] { server_.read(5, "text", expired()); }));
  EXPECT_TRUE(fails(ETIMEDOUT, "the peer to finish", [&] { server_.hang_up("", expired()); }));
  EXPECT_TRUE(fails(ETIMEDOUT, "room to send",
                    [&] { client_.write(std::string(64 << 20, 'x'), "text", expired()); }));
}

TEST_F(Tcp, DiallingGoesOnToTheNextAddress) {
  // The listener holds this port on 127.0.0.1 only.
  addresses_.insert(addresses_.begin(), address("127.0.0.2", listener_.port()));
  EXPECT_NO_THROW(Stream::dial(addresses_, ample()));
  addresses_.pop_back();
  EXPECT_TRUE(fails(ECONNREFUSED, "127.0.0.2 port", [&] { Stream::dial(addresses_, ample()); }));
}

TEST_F(Tcp, APortInUseIsNamed) {
  EXPECT_TRUE(fails(EADDRINUSE, "127.0.0.1 port " + std::to_string(listener_.port()),
                    [&] { std::ignore = StreamListener(addresses_.front()); }));
}

TEST_F(Tcp, ThePeersSmallerMtuWins) {
  EXPECT_EQ(open(opening("6.06", "3\0"s)), IBV_MTU_1024);
  EXPECT_EQ(client_.read(26, "opening", ample()).substr(24), "4\0"s);
}

TEST_F(Tcp, OurSmallerMtuWins) {
  EXPECT_EQ(open(opening("5.70", "5\0"s)), IBV_MTU_2048);
}

TEST_F(Tcp, ADamagedMtuIsNamed) {
  EXPECT_TRUE(fails(EBADMSG, "the path MTU is \"6\\x00\"", [&] { open(opening("6.06", "6\0"s)); }));
}

TEST_F(Tcp, AnOldVersionIsRefused) {
  EXPECT_TRUE(fails(EPROTONOSUPPORT, "5.60", [&] { open(opening("5.60", "5\0"s)); }));
}

TEST_F(Tcp, ARecordInPlaceOfTheVersionIsExplained) {
  EXPECT_TRUE(fails(EBADMSG, "skip the opening rounds", [&] { open(kWithGid); }));
}

}  // namespace
}  // namespace nicasim::connect
