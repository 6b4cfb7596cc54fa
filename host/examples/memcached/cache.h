// An instance of the memcached ikernel, kept fresh against what only the server's host can see.
#pragma once

#include <nica.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "host/examples/memcached/request_scanner.h"

namespace nicasim::examples::memcached {

// Is told of each request before the server gets it, and of each reply before it leaves. Requests
// that lack the ikernel's mark came by another way. Not thread-safe; throws std::system_error.
class Cache {
 public:
  using Time = std::chrono::nanoseconds;  // on the machine's real-time clock, as the kernel stamps

  // The first call creates the instance, which lasts as long as the process.
  void attach(int socket);

  void accepted(int socket) { clients_[socket] = {}; }
  void closed(int socket) { clients_.erase(socket); }

  void received_datagram(int socket, std::string_view datagram, std::optional<Time> arrival);
  // These two ignore a descriptor that is no client's.
  void received_bytes(int socket, std::string_view bytes);
  void will_reply(int socket);

 private:
  using Milliseconds = std::chrono::milliseconds;

  struct Client {
    RequestScanner scanner;
    bool sends_datagrams = false;
    bool has_had_reply = false;       // since the server last read from it
    std::optional<Time> held_off_at;  // when the hold-off for its latest request began
  };

  void create_instance();
  void report(Client& client, const Effects& effects);
  void note_expiries(const Effects& effects);
  void suspend_over_expiries();
  void suspend(Milliseconds duration);
  void empty_if_late(std::optional<Time> held_off_at);
  bool is_late(Time held_off_at) const;

  ikernel* instance_ = nullptr;
  std::uint16_t mark_ = 0;
  Milliseconds max_age_{};
  Milliseconds hold_off_{};
  std::optional<Milliseconds> early_suspension_;  // due once there is an instance
  std::map<int, Client> clients_;
  std::set<std::chrono::sys_seconds> expiries_;  // those that the ikernel does not know
  bool has_met_tls_ = false;
};

}  // namespace nicasim::examples::memcached
