#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>

#include "sim/hca/client.h"

namespace nicasim::hca {

// One connection from the verbs driver. It never blocks, whatever the other end does.
class Session {
 public:
  // `on_end` should destroy the session.
  Session(Device& device, UniqueFd socket, std::function<void(Session&)> on_end);
  Session(const Session&) = delete;

 private:
  void listen();
  void read_messages();
  void resume();
  bool is_doorbell() const;
  // Each returns whether the connection lives on.
  template <typename... Commands>
  bool dispatch(abi::CommandList<Commands...> list);
  template <typename Command>
  bool serve();

  Device& device_;
  UniqueFd socket_;
  std::function<void(Session&)> on_end_;
  Client client_;
  std::unique_ptr<Watch> watch_;
  std::unique_ptr<Alarm> settled_;
  Time settles_at_{};

  // The message in hand. The buffer is longer than any request, so one cut short fits none.
  std::array<std::byte, 256> message_{};
  std::size_t message_bytes_ = 0;
  Descriptors fds_;
};

}  // namespace nicasim::hca
