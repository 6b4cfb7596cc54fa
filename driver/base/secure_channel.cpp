#include "driver/base/secure_channel.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "driver/base/wait.h"

namespace nicasim {
namespace {

constexpr std::string_view kIdentity = "nicasim-card-1";  // names the protocol and its version
constexpr std::size_t kKeyDigits = 2 * sizeof(SharedKey::bytes);

// A peer that vanishes is noticed after about 20 s.
constexpr int kProbeSeconds = 5;
constexpr int kSilenceMilliseconds = 20'000;

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses look_up(const std::string& endpoint) {
  const std::size_t colon = endpoint.rfind(':');
  std::string host = endpoint.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string port = colon == std::string::npos ? "" : endpoint.substr(colon + 1);
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), number);
  if (host.empty() || error != std::errc() || *end != '\0') {
    throw std::runtime_error("'" + endpoint + "' is not of the form HOST:PORT");
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), port.c_str(), &hints, &found); status != 0) {
    throw std::runtime_error("cannot look up " + host + ": " + ::gai_strerror(status));
  }
  return {found, ::freeaddrinfo};
}

UniqueFd socket_for(const addrinfo& address) {
  return UniqueFd(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void set_option(const UniqueFd& socket, int level, int name, int value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

UniqueFd connect_tcp(const std::string& endpoint, std::chrono::seconds timeout) {
  int error = 0;
  const Addresses addresses = look_up(endpoint);
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    UniqueFd socket = socket_for(*address);
    if (!socket || (::connect(socket.get(), address->ai_addr, address->ai_addrlen) < 0 &&
                    errno != EINPROGRESS)) {
      error = errno;
      continue;
    }
    error = ETIMEDOUT;
    if (wait_until_ready(socket.get(), POLLOUT, timeout)) {
      socklen_t size = sizeof error;
      ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == 0) return socket;
  }
  fail(error, "cannot connect to " + endpoint);
}

std::string endpoint_of(int socket, int (*query)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (query(socket, address, &size) < 0 ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "an unknown address";
  }
  const std::string name = host.data();
  return (storage.ss_family == AF_INET6 ? "[" + name + "]" : name) + ":" + port.data();
}

unsigned give_key(SSL* tls, const char* identity, unsigned char* key, unsigned capacity) {
  const auto& bytes = static_cast<const SharedKey*>(SSL_get_app_data(tls))->bytes;
  if (identity == nullptr || identity != kIdentity || capacity < bytes.size()) return 0;
  std::ranges::copy(bytes, key);
  return bytes.size();
}

unsigned offer_key(SSL* tls, const char* /*hint*/, char* identity, unsigned identity_capacity,
                   unsigned char* key, unsigned capacity) {
  identity[kIdentity.copy(identity, identity_capacity - 1)] = '\0';
  return give_key(tls, identity, key, capacity);
}

SSL* make_session() {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_method()),
                                                             SSL_CTX_free);
  SSL* const tls = context ? SSL_new(context.get()) : nullptr;
  if (tls == nullptr) throw std::runtime_error("cannot start TLS");
  SSL_set_min_proto_version(tls, TLS1_3_VERSION);
  SSL_set_ciphersuites(tls, "TLS_AES_128_GCM_SHA256");  // a key without a session implies SHA-256
  SSL_set_num_tickets(tls, 0);
  SSL_set_options(tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
  return tls;
}

}  // namespace

SharedKey SharedKey::read(const std::string& path) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  std::string text(2 * kKeyDigits, '\0');
  if (!file || ::fstat(file.get(), &status) < 0 ||
      ::read(file.get(), text.data(), text.size()) < 0) {
    fail(errno, "cannot read the key " + path);
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw std::runtime_error("other users may use the key " + path + ": give it mode 600");
  }
  text.erase(text.find_last_not_of(std::string_view(" \r\n\0", 4)) + 1);
  SharedKey key;
  if (text.size() != kKeyDigits ||
      text.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
    throw std::runtime_error("the key " + path + " must hold 64 hexadecimal digits");
  }
  OPENSSL_hexstr2buf_ex(key.bytes.data(), key.bytes.size(), nullptr, text.c_str(), '\0');
  return key;
}

void SharedKey::create_if_missing(const std::string& path) {
  SharedKey key;
  std::array<char, kKeyDigits + 1> text{};
  if (RAND_priv_bytes(key.bytes.data(), key.bytes.size()) != 1) {
    throw std::runtime_error("there are no random numbers for a key");
  }
  OPENSSL_buf2hexstr_ex(text.data(), text.size(), nullptr, key.bytes.data(), key.bytes.size(),
                        '\0');
  text.back() = '\n';

  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file && errno == EEXIST) return;
  if (!file || ::write(file.get(), text.data(), text.size()) != std::ssize(text)) {
    const int error = errno;
    if (file) ::unlink(path.c_str());
    fail(error, "cannot write the key " + path);
  }
}

UniqueFd listen_tcp(const std::string& endpoint) {
  const Addresses address = look_up(endpoint);
  UniqueFd socket = socket_for(*address);
  if (socket) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (!socket || ::bind(socket.get(), address->ai_addr, address->ai_addrlen) < 0 ||
      ::listen(socket.get(), SOMAXCONN) < 0) {
    fail(errno, "cannot listen at " + endpoint);
  }
  return socket;
}

std::string local_endpoint(int socket) {
  return endpoint_of(socket, ::getsockname);
}

std::string peer_endpoint(int socket) {
  return endpoint_of(socket, ::getpeername);
}

SecureChannel::SecureChannel(UniqueFd socket, const SharedKey& key)
    : socket_(std::move(socket)),
      key_(std::make_unique<SharedKey>(key)),
      tls_(make_session(), SSL_free) {
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, kProbeSeconds);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, kProbeSeconds);
  set_option(socket_, IPPROTO_TCP, TCP_USER_TIMEOUT, kSilenceMilliseconds);
  SSL_set_fd(tls_.get(), fd());
  SSL_set_app_data(tls_.get(), key_.get());
}

SecureChannel SecureChannel::connect(const std::string& endpoint, const SharedKey& key,
                                     std::chrono::seconds timeout) {
  SecureChannel channel(connect_tcp(endpoint, timeout), key);
  SSL_set_psk_client_callback(channel.tls_.get(), offer_key);
  // No authority is trusted, so a certificate can never stand in for the key.
  SSL_set_verify(channel.tls_.get(), SSL_VERIFY_PEER, nullptr);
  try {
    for (int result = 0; (result = SSL_connect(channel.tls_.get())) != 1;) {
      channel.check_wants_input(result);
      if (!wait_until_ready(channel.fd(), POLLIN, timeout)) throw std::runtime_error("no answer");
    }
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot connect to " + endpoint + ": " + error.what());
  }
  return channel;
}

SecureChannel SecureChannel::accept(UniqueFd socket, const SharedKey& key) {
  SecureChannel channel(std::move(socket), key);
  SSL_set_psk_server_callback(channel.tls_.get(), give_key);
  SSL_set_accept_state(channel.tls_.get());
  return channel;
}

bool SecureChannel::authenticated() const {
  return SSL_get_state(tls_.get()) == TLS_ST_OK;
}

void SecureChannel::send(std::span<const std::byte> message) {
  std::size_t size = 0;
  const int result = SSL_write_ex(tls_.get(), message.data(), message.size(), &size);
  if (result == 1) return;
  check_wants_input(result);
  throw std::runtime_error("the handshake has not finished");
}

bool SecureChannel::receive(std::span<std::byte> message) {
  while (received_.size() < message.size()) {
    std::size_t size = 0;
    const int result =
        SSL_read_ex(tls_.get(), message.data(), message.size() - received_.size(), &size);
    if (result != 1) {
      check_wants_input(result);
      return false;
    }
    received_.insert(received_.end(), message.data(), message.data() + size);
  }
  std::ranges::copy(received_, message.begin());
  received_.clear();
  return true;
}

void SecureChannel::check_wants_input(int result) const {
  const int system_error = errno;
  const int kind = SSL_get_error(tls_.get(), result);
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  switch (kind) {
    case SSL_ERROR_WANT_READ:
      return;
    case SSL_ERROR_WANT_WRITE:
      throw std::runtime_error("the other end does not read");
    case SSL_ERROR_ZERO_RETURN:
      throw std::runtime_error("the other end hung up");
    case SSL_ERROR_SYSCALL:
      fail(system_error, "the connection broke");
    default:
      throw std::runtime_error(
          std::string(authenticated() ? "TLS failed" : "the two ends do not hold the same key") +
          " (" + (reason != nullptr ? reason : "no reason given") + ")");
  }
}

}  // namespace nicasim
