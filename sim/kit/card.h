// Sets up an FPGA over its register bus, and a reference model along with it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "sim/kit/reference.h"

namespace nicasim::kit {

struct Bus {
  std::function<std::uint32_t(std::uint32_t address)> read;
  std::function<void(std::uint32_t address, std::uint32_t value)> write;
};

struct Reply {
  std::uint32_t status;
  std::uint32_t data;
};

struct RingContext {
  std::uint64_t mac = 0x02'00'c0'00'02'01;
  std::uint32_t ip = 0xc0000201;
  std::uint32_t qp_number = 0x123456;
  std::uint32_t psn = 0;
};

struct Credit {
  std::uint32_t limit = 0;
  bool reset = false;
  bool close = false;
  bool owned = true;
};

class Card {
 public:
  Card(Bus bus, Reference& reference) : bus_(std::move(bus)), reference_(reference) {}

  std::uint32_t read(std::uint32_t address) const { return bus_.read(address); }
  void write(std::uint32_t address, std::uint32_t value);

  // The whole gateway protocol: a write if there is a value, else a read.
  Reply access(Gateway gateway, std::uint32_t address, std::optional<std::uint32_t> value = {});
  // The same, unknown to the reference model.
  Reply exchange(Gateway gateway, std::uint32_t address, std::optional<std::uint32_t> value = {});
  // These throw std::runtime_error unless the access succeeds.
  std::uint32_t read(Gateway gateway, std::uint32_t address);
  void write(Gateway gateway, std::uint32_t address, std::uint32_t value);

  // Enables both paths, with flows told apart by their destination port.
  void enable(std::uint32_t mask = hw::flow::kMaskDestinationPort.encode(1));
  // The flow id, or 0.
  std::uint32_t insert(Direction direction, FlowKey key, FlowRule rule = {});
  bool remove(Direction direction, FlowKey key);
  // Adds a flow to both paths.
  void attach(std::uint16_t port, FlowRule rule);
  void attach(std::uint16_t port, Instance instance) {
    attach(port, FlowRule{.instance = instance});
  }

  void store_ring(unsigned ring, const RingContext& context);
  void credit(Instance owner, unsigned ring, Credit credit);
  // Stores the context, and opens the ring for its owner with `limit` credits.
  void open_ring(Instance owner, unsigned ring, std::uint32_t limit,
                 const RingContext& context = {});

  // Gives an instance 2^log_size bytes of zeros at `base`, a multiple of that. Under 12 is none.
  void map_dram(Instance instance, std::uint32_t base, unsigned log_size);

 private:
  // These skip a register that already holds the value.
  void stage(Gateway gateway, std::uint32_t address, std::uint32_t value);
  void stage(Direction direction, FlowKey key);

  Bus bus_;
  Reference& reference_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> written_;  // by base and address
};

}  // namespace nicasim::kit
