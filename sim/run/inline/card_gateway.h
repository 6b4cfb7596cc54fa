#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "driver/base/secure_channel.h"
#include "sim/core/acceptor.h"
#include "sim/core/declared_counters.h"
#include "sim/core/scheduler.h"

namespace nicasim::testbed {

struct CallerCounters {
  NICASIM_COUNTER(admitted, "admitted", "Managers that connected and held the key.");
  NICASIM_COUNTER(refused, "refused", "Callers that were refused.");
};

// Lets a manager on another machine use the card's socket, once it has shown that it holds the key.
class CardGateway {
 public:
  CardGateway(Scheduler& scheduler, UniqueFd listener, const SharedKey& key,
              std::filesystem::path card_socket);

  Counters counters() const {
    return counters_of(CallerCounters{.admitted = admitted_, .refused = refused_});
  }

 private:
  struct Caller {
    std::string address;
    SecureChannel channel;
    UniqueFd card;  // empty until the caller is admitted
    std::unique_ptr<Watch> channel_watch;
    std::unique_ptr<Watch> card_watch;
  };
  using CallerId = std::uint64_t;

  void accept(UniqueFd socket);
  void limit_unauthenticated();
  void admit(CallerId id);
  void pass_requests(CallerId id);
  void pass_reply(CallerId id);
  void disconnect(CallerId id, const std::string& reason);

  Scheduler& scheduler_;
  SharedKey key_;
  std::filesystem::path card_socket_;
  Acceptor acceptor_;
  std::map<CallerId, Caller> callers_;
  CallerId next_id_ = 0;
  std::uint64_t admitted_ = 0;
  std::uint64_t refused_ = 0;
};

}  // namespace nicasim::testbed
