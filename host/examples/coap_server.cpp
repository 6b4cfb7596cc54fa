// Answers the CoAP requests that the coap ikernel has authenticated. It takes them from a ring,
// since the socket also gets what bypasses the ikernel, such as fragments.
#include <openssl/sha.h>

#include <chrono>
#include <cstring>
#include <ctime>
#include <iostream>
#include <thread>

#include "driver/base/small_file.h"
#include "host/examples/ikernel_registers.h"
#include "host/examples/message_ring.h"
#include "hw/registers.h"

namespace nicasim::examples {
namespace {

namespace reg = hw::coap;
using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t kKeyBytes = 64;
constexpr std::size_t kPrefixBytes = 32;
constexpr std::uint32_t kRingSize = 1024;
constexpr std::chrono::milliseconds kPollInterval{1};

struct Settings {
  std::string key_file;
  std::string interface = "eth0";
  std::uint32_t port = 5683;
  std::string json;
};

// As HMAC prescribes, a key longer than a block stands for its hash.
Bytes read_key(const std::string& path) {
  Bytes key;
  try {
    const std::string text = read_small_file(path);
    key.assign(text.begin(), text.end());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot read " + path + ": " + error.what());
  }
  if (key.empty()) throw std::runtime_error("the key in " + path + " is empty");
  if (key.size() > kKeyBytes) {
    Bytes digest(SHA256_DIGEST_LENGTH);
    SHA256(key.data(), key.size(), digest.data());
    key = digest;
  }
  key.resize(kKeyBytes);
  return key;
}

void write_key(ikernel* instance, const Bytes& key) {
  for (std::size_t word = 0; word < kKeyBytes / 4; ++word) {
    std::uint32_t big_endian = 0;
    std::memcpy(&big_endian, &key[4 * word], sizeof big_endian);
    write_register(instance, reg::kKey0 + word, ntohl(big_endian));
  }
}

// Repeats the request's message id and CoAP token, which the ikernel has found to be there.
Bytes response_to(MessageRing::Message request) {
  constexpr std::uint8_t kNonConfirmable = 0x10, kAcknowledgement = 0x20;
  constexpr std::uint8_t kGet = 1, kChanged = 0x44, kContent = 0x45, kPayloadMarker = 0xff;
  constexpr std::string_view kText = "authenticated";

  Bytes response(request.begin(), request.begin() + 4 + (request[0] & 15));
  if ((request[0] & kNonConfirmable) == 0) response[0] |= kAcknowledgement;
  response[1] = request[1] == kGet ? kContent : kChanged;
  response.push_back(kPayloadMarker);
  std::copy(kText.begin(), kText.end(), std::back_inserter(response));
  return response;
}

bool answer(int socket, MessageRing::Message message) {
  sockaddr_in client{.sin_family = AF_INET};
  std::memcpy(&client.sin_port, message.data(), sizeof client.sin_port);
  std::memcpy(&client.sin_addr, &message[sizeof client.sin_port], sizeof client.sin_addr);
  const Bytes response = response_to(message.subspan(kPrefixBytes));
  return ::sendto(socket, response.data(), response.size(), 0,
                  reinterpret_cast<const sockaddr*>(&client), sizeof client) >= 0;
}

void serve(const Settings& settings) {
  catch_stop_signals();
  const Bytes key = read_key(settings.key_file);
  const Owned<ikernel> coap = create_ikernel(settings.interface, reg::kDescription);
  write_key(coap.get(), key);
  MessageRing ring(coap.get(), kRingSize, hw::card::kRingMessageBytes);
  write_register(coap.get(), reg::kRingId, ring.id());

  auto tell_time = [&, told = std::time_t{0}]() mutable {
    const std::time_t now = std::time(nullptr);
    if (std::exchange(told, now) != now) write_register(coap.get(), reg::kTime, now);
  };
  tell_time();
  const UniqueFd socket = attach_socket(coap.get(), settings.port);
  std::cout << "ready" << std::endl;

  std::uint64_t answered = 0;
  const auto take = [&](MessageRing::Message message) {
    if (answer(socket.get(), message)) ++answered;
  };
  for (; !stop_requested(); tell_time()) {
    if (!ring.receive(take)) std::this_thread::sleep_for(kPollInterval);
  }

  const auto count = [&](std::uint32_t address) { return read_register(coap.get(), address); };
  publish({{"answered", answered},
           {"passed", count(reg::kPassed)},
           {"dropped", count(reg::kDropped)},
           {"malformed", count(reg::kDroppedMalformed)},
           {"wrong_algorithm", count(reg::kDroppedWrongAlgorithm)},
           {"forged", count(reg::kDroppedForged)},
           {"expired", count(reg::kDroppedExpired)},
           {"queue_full", count(reg::kDroppedQueueFull)}},
          settings.json);
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;
  Settings settings;
  const std::vector<Option> options{
      {"KEY_FILE", &settings.key_file, "the file whose bytes the tokens are signed with"},
      {"interface,I", &settings.interface, "the interface in front of the card"},
      {"port,p", &settings.port, "the UDP port", 1, UINT16_MAX},
      {"json", &settings.json, "also write the results to this file"},
  };
  const char* const summary = "Answers the CoAP requests that the coap ikernel has authenticated.";
  return run_program(argc, argv, summary, options, [&] { serve(settings); });
}
