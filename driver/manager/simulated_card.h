#pragma once

#include <chrono>
#include <string>

#include "driver/abi/card_link.h"
#include "driver/abi/unique_fd.h"
#include "driver/manager/seams.h"

namespace nicasim::manager {

// The simulator's side of both seams, over driver/abi/card_link.h. Failures are CardLost.
class SimulatedCard final : public RegisterBus, public QpDirectory {
 public:
  SimulatedCard(const std::string& socket_path, std::chrono::seconds timeout);

  // Hangs up when the simulator goes.
  int fd() const { return socket_.get(); }

  std::uint32_t read(std::uint32_t address) override;
  void write(std::uint32_t address, std::uint32_t value) override;
  std::optional<pid_t> owner_of(std::uint32_t qp_number) override;

 private:
  abi::CardReply exchange(const abi::CardRequest& request);
  std::uint32_t access(const abi::CardRequest& request);

  const UniqueFd socket_;
  const std::chrono::seconds timeout_;
};

}  // namespace nicasim::manager
