// A slot of the reference model: an ikernel's C++ model, with the shell's guards around it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/counters.h"
#include "sim/kit/address_map.h"

namespace nicasim::kit {

class ReferenceSlot final : private model::Shell {
 public:
  // A packet that has passed the guards.
  struct Emission {
    std::optional<Direction> cause;  // the way of the packet that the ikernel was handling
    Direction direction;
    const model::Packet& packet;
  };

  ReferenceSlot(const hw::Ikernel& description, model::Factory make, Counters& counters,
                std::function<void(const Emission&)> emit);

  void deliver(Direction direction, model::Packet packet);
  std::optional<std::uint32_t> read(unsigned owner, std::uint32_t address);
  void write(unsigned owner, std::uint32_t address, std::uint32_t value);
  void write_credit(std::uint32_t value);
  void give_dram(unsigned owner, std::uint32_t words) { memories_.at(owner) = {words}; }
  void advance(model::Cycle cycle);

  void add_unpredicted_counters(std::vector<std::string>& names) const;

 private:
  struct Grant {
    bool open = false;
    std::optional<unsigned> owner;
    std::uint16_t limit = 0;
    std::uint16_t sent = 0;

    bool has_credit() const { return open && sent != limit; }
  };

  struct Memory {
    std::uint32_t size = 0;
    std::map<std::uint32_t, model::DramWord> words;
  };

  const hw::Ikernel& description() const override { return description_; }
  model::Cycle now() const override { return now_; }
  void send(Direction direction, const model::Packet& packet) override;
  bool may_send(Direction direction, unsigned owner, unsigned ring) const override;
  void count_event(unsigned index) override;
  std::optional<model::DramWord> read_dram(unsigned owner, std::uint32_t address) override;
  bool write_dram(unsigned owner, std::uint32_t address, const model::DramWord& word,
                  std::uint64_t byte_mask) override;

  std::optional<std::string_view> drop_reason(Direction direction,
                                              const model::Packet& packet) const;
  void count(Direction direction, std::string_view name);
  void work() { wake_at_ = ikernel_->work(); }

  const hw::Ikernel& description_;
  std::string prefix_;
  Counters& counters_;
  std::function<void(const Emission&)> emit_;

  std::array<Grant, hw::card::kRings> grants_;
  std::array<Memory, hw::card::kInstances> memories_;
  std::optional<Direction> cause_;
  model::Cycle now_ = 0;
  model::Cycle wake_at_ = model::kNever;
  std::unique_ptr<model::Ikernel> ikernel_;
};

}  // namespace nicasim::kit
