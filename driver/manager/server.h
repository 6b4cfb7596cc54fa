#pragma once

#include <functional>
#include <optional>

#include "driver/manager/session.h"

namespace nicasim::manager {

struct ServerConfig {
  int listener;                        // a listening socket
  std::optional<int> card;             // a socket that hangs up if the card goes away
  std::function<void()> every_second;  // may be empty
  Log log;
  std::function<void()> on_ready;
};

// Serves clients in turn, one request each, until SIGTERM or SIGINT. Throws CardLost.
void serve(Manager& manager, const ServerConfig& config);

}  // namespace nicasim::manager
