// An ikernel instance and its rings, as their owner sees them. Failures are std::system_error.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "host/libnica/connection.h"
#include "host/libnica/ring_queue.h"

namespace nicasim::libnica {

class Instance {
 public:
  Instance(std::string netdev, const abi::Uuid& uuid, std::uint32_t log_dram_size);

  void destroy();
  abi::AttachReply attach(int socket);
  void detach(int socket);
  std::uint32_t read(std::uint32_t address);
  void write(std::uint32_t address, std::uint32_t value);

 private:
  friend class Ring;

  abi::AttachReply pass_socket(abi::Opcode opcode, int socket);

  const std::string netdev_;
  std::shared_ptr<Connection> connection_;
  std::uint32_t id_;

  // Rings outlive their instance here but not in the manager, which may give their ids out again.
  std::shared_mutex lifetime_;
  bool destroyed_ = false;
};

class Ring {
 public:
  Ring(std::shared_ptr<Instance> instance, std::uint32_t depth);

  void destroy();
  std::uint32_t id() const { return id_; }
  const RingQueue& queue() const { return queue_; }
  void add_credits(std::uint32_t count, bool tell_manager);
  int poll(int count, ibv_wc* completions);

 private:
  std::uint16_t credit_limit() const;

  const std::shared_ptr<Instance> instance_;
  const std::uint32_t depth_;
  RingQueue queue_;
  std::uint32_t id_;

  // Held until the manager has answered, so that totals reach it in order.
  std::mutex credits_mutex_;
  std::uint16_t credits_ = 0;
  std::atomic<std::uint16_t> polled_ = 0;
};

}  // namespace nicasim::libnica
