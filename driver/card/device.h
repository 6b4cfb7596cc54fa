#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "driver/abi/manager_protocol.h"
#include "driver/card/errors.h"
#include "driver/card/types.h"

namespace nicasim::card {

class Card;

using ClassSet = std::bitset<8>;
inline constexpr ClassSet kAnyClass{0xff};

struct Flow {
  InstanceId instance;
  Endpoint endpoint;
  FlowIds ids;
};

struct Ring {
  InstanceId instance;
  std::uint32_t qp_number;
  std::uint16_t credit_limit = 0;
};

// Where a manager gets instances, flows and rings: from a card, or in a VM from the host's manager.
// Failures are Refusal or CardLost. Ids passed in must be ones that it gave out.
class Device {
 public:
  virtual ~Device() = default;

  virtual Card* card() = 0;  // null in a VM
  virtual std::vector<abi::SlotRecord> list_slots() = 0;

  virtual InstanceId create_instance(const Uuid& ikernel, std::uint32_t log_dram_size,
                                     ClassSet classes) = 0;
  virtual void destroy_instance(InstanceId instance) = 0;  // with its flows and rings

  // Writes `value` if there is one, else reads. Gives nothing if there is no such register.
  virtual std::optional<std::uint32_t> access(InstanceId instance, std::uint32_t address,
                                              std::optional<std::uint32_t> value) = 0;

  virtual FlowIds attach(InstanceId instance, Endpoint endpoint) = 0;
  virtual void detach(InstanceId instance, Endpoint endpoint) = 0;
  virtual const std::map<std::uint64_t, Flow>& flows() const = 0;  // by Endpoint::key

  // A new ring has no credit. `limit` is the count of messages it may have sent, modulo 65536.
  virtual RingId create_ring(InstanceId instance, const RingDestination& destination) = 0;
  virtual void set_credit_limit(RingId ring, std::uint16_t limit) = 0;
  virtual void destroy_ring(RingId ring) = 0;
  virtual const std::map<RingId, Ring>& rings() const = 0;

  // As `access`, but a register that is not there is refused with ENXIO.
  std::uint32_t read_register(InstanceId instance, std::uint32_t address);
  void write_register(InstanceId instance, std::uint32_t address, std::uint32_t value);
};

}  // namespace nicasim::card
