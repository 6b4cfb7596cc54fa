#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "driver/abi/card_link.h"
#include "driver/base/secure_channel.h"
#include "driver/base/unique_fd.h"
#include "driver/card/seams.h"

namespace nicasim::card {

// The simulator's side of both seams, over driver/abi/card_link.h. Failures are CardLost.
class SimulatedCard final : public RegisterBus, public QpDirectory {
 public:
  // `address` is the path of a Unix socket or, with a key file, HOST:PORT.
  SimulatedCard(const std::string& address, const std::optional<std::string>& key_file,
                std::chrono::seconds timeout);

  // Hangs up when the simulator goes.
  int fd() const { return remote_ ? remote_->fd() : local_.get(); }

  // False if only the FPGA is simulated, in front of a real NIC.
  bool has_queue_pairs();

  std::uint32_t read(std::uint32_t address) override;
  void write(std::uint32_t address, std::uint32_t value) override;
  std::optional<pid_t> owner_of(std::uint32_t qp_number) override;

 private:
  std::uint32_t access(const abi::CardRequest& request);
  abi::CardReply exchange(const abi::CardRequest& request);
  abi::CardReply exchange_remotely(const abi::CardRequest& request);
  void await_reply() const;

  UniqueFd local_;
  std::optional<SecureChannel> remote_;
  const std::chrono::seconds timeout_;
};

}  // namespace nicasim::card
