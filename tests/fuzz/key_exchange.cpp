// What a peer may send in a TCP key exchange: one record, or a whole dialogue.
#include <sys/socket.h>

#include <array>
#include <system_error>

#include "host/connect/dialogue.h"
#include "tests/fuzz/fuzz.h"

namespace nicasim::fuzz {
namespace {

using namespace connect;

// The first byte of an input. From kDialogue on, it also chooses perftest's program.
enum Kind : std::uint8_t { kPerftestRecord, kInfinityRecord, kDialogue, kKinds = kDialogue + 4 };

void check_record(std::string_view bytes, auto decode, auto encode) {
  Record record;
  try {
    record = decode(bytes);
  } catch (const std::system_error& error) {
    return check(error.code() == std::errc::bad_message, "a bad record gives EBADMSG");
  }
  const std::string again = encode(record);
  check(encode(decode(again)) == again, "a record that is accepted can be passed on");
}

// The peer has said it all before the server starts, so nothing waits. Not over TCP, whose ports
// and handshakes would make a long run depend on the machine.
void serve(PerftestProgram program, std::string_view peers_words) {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) == 0,
        "there is a socket for the peer");
  const UniqueFd peer(ends[0]);
  Stream stream{UniqueFd(ends[1])};
  ::send(peer.get(), peers_words.data(), peers_words.size(), MSG_DONTWAIT);
  ::shutdown(peer.get(), SHUT_WR);

  const Deadline never(kForever);
  const Options options{.perftest_program = program, .mtu = IBV_MTU_1024};
  const auto dialogue = perftest_dialogue(std::move(stream), Role::kServer, options);
  try {
    dialogue->open({}, options, never);
    dialogue->send_record(dialogue->receive_record(never), never);
    dialogue->start(never);
    dialogue->finish({}, never);
  } catch (const std::system_error&) {
    // The library's way to refuse.
  }
}

}  // namespace

void run(View input) {
  if (input.empty()) return;
  const std::string_view bytes(reinterpret_cast<const char*>(input.data()) + 1, input.size() - 1);
  const int kind = input[0] % kKinds;
  if (kind == kPerftestRecord) return check_record(bytes, decode_perftest, encode_perftest);
  if (kind == kInfinityRecord) return check_record(bytes, decode_infinity, encode_infinity);
  serve(static_cast<PerftestProgram>(kind - kDialogue), bytes);
}

std::vector<Buffer> seeds() {
  Record record{{.lid = 1, .qp_number = 17, .first_psn = 5}, encode_token({0x1000, 0, 0x1100})};
  const std::string by_lid = encode_perftest(record);
  record.endpoint.gid = ibv_gid{.raw = {0xfe, 0x80}};
  const std::string by_gid = encode_perftest(record);
  const Buffer opening = join(std::array<char, 16>{"6.06"}, htonl(4096), htonl(64), "3");
  const Buffer report(40);
  return {join(kPerftestRecord, by_lid), join(kPerftestRecord, by_gid),
          join(kInfinityRecord, encode_infinity(record)),
          join(kDialogue, opening, by_gid, by_gid, by_gid, by_gid, report, by_gid, "done")};
}

}  // namespace nicasim::fuzz
