// How the messages of card_link.h cross a network: TLS 1.3 over TCP, with a key that both ends
// hold. Failures throw std::runtime_error. The process must ignore or block SIGPIPE.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "driver/base/unique_fd.h"

struct ssl_st;

namespace nicasim {

// Kept as 64 hexadecimal digits, in a file that only its owner may use.
struct SharedKey {
  std::array<unsigned char, 32> bytes{};

  static SharedKey read(const std::string& path);
  // Writes a random key, unless the file exists.
  static void create_if_missing(const std::string& path);
};

// A non-blocking listener. Endpoints are written "HOST:PORT" or "[IPV6]:PORT".
UniqueFd listen_tcp(const std::string& endpoint);
std::string local_endpoint(int socket);
std::string peer_endpoint(int socket);

class SecureChannel {
 public:
  // Returns once the server has shown that it holds the key.
  static SecureChannel connect(const std::string& endpoint, const SharedKey& key,
                               std::chrono::seconds timeout);
  // Takes a non-blocking connection. receive() carries out the handshake.
  static SecureChannel accept(UniqueFd socket, const SharedKey& key);

  int fd() const { return socket_.get(); }
  bool authenticated() const;

  // Never waits: a peer that lets the socket fill up is a failure.
  void send(std::span<const std::byte> message);
  // Fills `message`, or returns false if fd() has to become readable first.
  bool receive(std::span<std::byte> message);

 private:
  SecureChannel(UniqueFd socket, const SharedKey& key);
  // For a call that did not succeed: throws, unless it only needs more input.
  void check_wants_input(int result) const;

  UniqueFd socket_;
  std::unique_ptr<SharedKey> key_;  // OpenSSL holds its address
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  std::vector<std::byte> received_;
};

}  // namespace nicasim
