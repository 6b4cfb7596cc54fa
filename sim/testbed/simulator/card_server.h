#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "driver/abi/card_link.h"
#include "driver/abi/unique_fd.h"
#include "sim/core/scheduler.h"
#include "sim/fpga/fpga_device.h"
#include "sim/hca/hca.h"

namespace nicasim::testbed {

// Answers the requests of driver/abi/card_link.h.
class CardServer {
 public:
  CardServer(Scheduler& scheduler, UniqueFd listener, fpga::FpgaDevice& fpga, const hca::Hca& hca);

 private:
  struct Client {
    UniqueFd socket;
    std::unique_ptr<Watch> watch;
    bool awaits_reply = false;
  };
  using ClientId = std::uint64_t;

  void accept();
  void listen_to(ClientId id);
  void serve(ClientId id);
  void reply(ClientId id, abi::CardReply reply);

  Scheduler& scheduler_;
  fpga::FpgaDevice& fpga_;
  const hca::Hca& hca_;
  UniqueFd listener_;
  std::unique_ptr<Watch> listener_watch_;
  std::map<ClientId, Client> clients_;
  ClientId next_id_ = 0;
};

}  // namespace nicasim::testbed
