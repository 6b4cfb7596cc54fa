// Runs an ikernel's C++ model against clocked ports. The model has a stack of its own, so that a
// call to the shell can wait for the cycles that it takes.
#pragma once

#include <array>
#include <boost/context/fiber.hpp>
#include <memory>
#include <optional>

#include "hw/registers.h"
#include "sim/rtl/plugin/model_ports.h"

namespace nicasim::fpga {

class ModelRunner final : private model::Shell {
 public:
  ModelRunner(const hw::Ikernel& description, model::Factory make);

  // What moved, or stands, on the ports at a clock edge.
  void receive(model::Direction direction, const Piece& piece);
  void access(std::optional<ModelAccess> access);
  void respond(std::optional<model::DramWord> word);
  // Then the edge itself. An exception from the model is reported as a failure of the RTL.
  void step(const ModelInputs& inputs);

  const ModelOutputs& outputs() const { return outputs_; }

 private:
  struct Inbox {
    model::Packet packet;
    bool whole = false;
  };

  const hw::Ikernel& description() const override { return description_; }
  model::Cycle now() const override { return inputs_.now; }
  void send(model::Direction direction, const model::Packet& packet) override;
  bool may_send(model::Direction direction, unsigned owner, unsigned ring) const override;
  void count_event(unsigned index) override { ++unreported_events_.at(index); }
  std::optional<model::DramWord> read_dram(unsigned owner, std::uint32_t address) override;
  bool write_dram(unsigned owner, std::uint32_t address, const model::DramWord& word,
                  std::uint64_t byte_mask) override;

  // These run on the model's stack.
  void run(model::Factory make);
  void serve_access(model::Ikernel& ikernel);
  void serve_packet(model::Ikernel& ikernel);
  std::optional<model::DramWord> use_dram(ModelOutputs::DramRequest request);
  void next_cycle() { simulator_ = std::move(simulator_).resume(); }

  bool has_request() const { return access_waits_ || inboxes_[0].whole || inboxes_[1].whole; }

  const hw::Ikernel& description_;
  ModelInputs inputs_;
  ModelOutputs outputs_{};

  std::array<Inbox, 2> inboxes_;
  model::Direction turn_ = model::kToHost;
  std::optional<ModelAccess> access_;
  bool access_waits_ = false;
  bool responded_ = false;
  std::optional<model::DramWord> response_;
  std::array<std::uint64_t, hw::slot::kEvents> unreported_events_{};
  bool may_send_changed_ = false;
  bool resting_ = false;

  boost::context::fiber simulator_;
  boost::context::fiber model_;  // last, since its end unwinds the model
};

}  // namespace nicasim::fpga
