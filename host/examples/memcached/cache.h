// An instance of the memcached ikernel, kept fresh against what only the server's host can see.
#pragma once

#include <nica.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <thread>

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
  void closed(int socket);

  struct Datagram {
    std::string_view bytes;
    std::optional<Time> arrival;
    bool reply_may_pass_the_card = false;
  };
  // Each of the server's threads has its own descriptor, and takes one datagram at a time.
  void will_receive_datagram(int socket) { stop_work_for(socket); }
  void received_datagram(int socket, const Datagram& datagram);
  // These two ignore a descriptor that is no client's.
  void received_bytes(int socket, std::string_view bytes);
  void will_reply(int socket);

  // The calling thread has nothing to do, so it has carried out what it has read.
  void thread_is_idle();

 private:
  using Milliseconds = std::chrono::milliseconds;

  struct Client {
    RequestScanner scanner;
    bool sends_datagrams = false;
    bool has_had_reply = false;   // since the server last read from it
    std::optional<Time> arrival;  // of its latest request that can leave the cache stale
  };

  void create_instance();
  void note_unseen(Client& client, const Effects& effects);
  void note_expiries(const Effects& effects);
  void suspend_over_expiries();
  void suspend(Milliseconds duration);
  void work_for(int socket);
  void stop_work_for(int socket);
  void suspend_if_late();
  bool is_late(const Client& client) const;

  ikernel* instance_ = nullptr;
  std::uint16_t mark_ = 0;
  Milliseconds max_age_{};
  Milliseconds hold_off_{};
  std::optional<Milliseconds> early_suspension_;  // due once there is an instance
  std::map<int, Client> clients_;
  std::map<int, std::thread::id> at_work_;       // the clients with such a request under way
  std::set<std::chrono::sys_seconds> expiries_;  // those that the ikernel does not know
  bool has_met_tls_ = false;
};

}  // namespace nicasim::examples::memcached
