#pragma once

#include <cstdint>
#include <optional>

#include "driver/card/dram_pool.h"
#include "driver/card/gateway.h"
#include "driver/card/types.h"

namespace nicasim::card {

// The registers of one slot. Its instances go by their number within it.
class Slot {
 public:
  // Gives nothing if the slot is empty.
  static std::optional<Slot> probe(RegisterBus& bus, RegisterMap map, std::uint32_t index);

  std::uint32_t index() const { return index_; }
  std::uint32_t base() const;
  const Uuid& uuid() const { return uuid_; }

  // As Gateway::access.
  std::optional<std::uint32_t> access(std::uint32_t number, std::uint32_t address,
                                      std::optional<std::uint32_t> value);
  // The original map cannot: there, a known ikernel is only made to forget its ring.
  void clear(std::uint32_t number);

  // Also tells a known ikernel the size. The original map neither bounds nor zeroes the region.
  void give_dram(std::uint32_t number, DramRegion region);
  void take_dram(std::uint32_t number);

  void open_ring(RingId ring, std::uint32_t owner);
  void set_credit_limit(RingId ring, std::uint32_t owner, std::uint16_t limit);
  void close_ring(RingId ring);

  // Each waits for the packets now inside to leave, and gives false if they do not. The original
  // map has nothing to wait on, and gives true.
  bool drain();
  bool drain_ring_messages();

 private:
  Slot(RegisterBus& bus, RegisterMap map, std::uint32_t index);

  void write_mmu_entry(std::uint32_t number, std::uint32_t entry);
  std::uint32_t credit_word(RingId ring, std::uint32_t owner, std::uint16_t limit) const;
  bool drain_input(std::uint32_t lane);
  bool drain_output(std::uint32_t lane);
  bool await_count(std::uint32_t offset, std::uint64_t count);
  std::uint64_t counter(std::uint32_t offset);

  RegisterBus& bus_;
  RegisterMap map_;
  std::uint32_t index_;
  Gateway gateway_;
  Uuid uuid_{};
};

}  // namespace nicasim::card
