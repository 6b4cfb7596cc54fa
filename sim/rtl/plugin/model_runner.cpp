#include "sim/rtl/plugin/model_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <stdexcept>
#include <utility>

#include "sim/rtl/runtime/hooks.h"

namespace nicasim::fpga {
namespace {

namespace context = boost::context;

constexpr std::size_t kStackBytes = 8 << 20;
constexpr std::uint32_t kDramWords = 1 << 25;  // what dram_if can address

static_assert(model::kRings == hw::card::kRings);

// The ports are too narrow for these, and would turn them into somebody else's.
void check_range(unsigned owner, unsigned ring) {
  if (owner >= hw::card::kInstances) {
    throw std::out_of_range(fmt::format("there is no instance {}", owner));
  }
  if (ring >= hw::card::kRings) throw std::out_of_range(fmt::format("there is no ring {}", ring));
}

model::Packet empty_packet(const Piece& piece) {
  const auto half = [](std::uint32_t word) { return static_cast<std::uint16_t>(word); };
  return {
      {.source = {piece.source_mac, piece.source_ip, half(piece.source_port)},
       .destination = {piece.destination_mac, piece.destination_ip, half(piece.destination_port)},
       .tag = piece.has_tag != 0 ? std::optional(half(piece.tag)) : std::nullopt,
       .ip_id = half(piece.ip_id)},
      piece.owner,
      piece.ring,
      piece.flow,
      piece.id};
}

Piece empty_piece(const model::Packet& packet) {
  return {.source_mac = packet.source.mac,
          .destination_mac = packet.destination.mac,
          .source_ip = packet.source.ip,
          .source_port = packet.source.port,
          .destination_ip = packet.destination.ip,
          .destination_port = packet.destination.port,
          .has_tag = packet.tag.has_value(),
          .tag = packet.tag.value_or(0),
          .ip_id = packet.ip_id,
          .owner = packet.owner,
          .ring = packet.ring,
          .flow = packet.flow,
          .id = packet.id};
}

// By value, since the request may be withdrawn while the model waits.
std::optional<std::uint32_t> perform(ModelAccess access, model::Ikernel& ikernel) {
  if (access.operation == ModelAccess::kRead) return ikernel.read(access.owner, access.address);
  if (access.operation == ModelAccess::kClear) {
    ikernel.clear(access.owner);
  } else if (!ikernel.write(access.owner, access.address, access.data)) {
    return {};
  }
  return 0;
}

}  // namespace

ModelRunner::ModelRunner(const hw::Ikernel& description, model::Factory make)
    : description_(description),
      model_(std::allocator_arg, context::protected_fixedsize_stack(kStackBytes),
             [this, make](context::fiber&& simulator) {
               simulator_ = std::move(simulator);
               try {
                 run(make);
               } catch (const std::exception& error) {
                 report_rtl_failure(
                     fmt::format("the model of {} threw: {}", description_.name, error.what()));
               }
               return std::move(simulator_);
             }) {
  std::ranges::reverse_copy(description.uuid, outputs_.uuid.begin());
  outputs_.wake_at = model::kNever;
}

void ModelRunner::receive(model::Direction direction, const Piece& piece) {
  Inbox& inbox = inboxes_[direction];
  model::Bytes& payload = inbox.packet.payload;
  if (payload.empty()) inbox.packet = empty_packet(piece);
  payload.insert(payload.end(), piece.data.begin(), piece.data.begin() + piece.bytes);
  inbox.whole = piece.last != 0;
}

void ModelRunner::access(std::optional<ModelAccess> access) {
  access_waits_ = access && (access_waits_ || !access_);
  access_ = access;
}

void ModelRunner::respond(std::optional<model::DramWord> word) {
  responded_ = true;
  response_ = word;
}

void ModelRunner::step(const ModelInputs& inputs) {
  may_send_changed_ |= inputs.uncongested != inputs_.uncongested || inputs.credit != inputs_.credit;
  inputs_ = inputs;
  outputs_.reply_done = outputs_.reply_failed = 0;
  if (model_) model_ = std::move(model_).resume();

  outputs_.events = 0;
  for (std::size_t event = 0; event < unreported_events_.size(); ++event) {
    if (unreported_events_[event] == 0) continue;
    --unreported_events_[event];
    outputs_.events |= 1U << event;
  }
  outputs_.ready = {!inboxes_[0].whole, !inboxes_[1].whole};
  outputs_.idle = resting_ && !has_request() && outputs_.wake_at > inputs.now + 1;
}

void ModelRunner::run(model::Factory make) {
  const std::unique_ptr<model::Ikernel> ikernel = make(*this);
  while (true) {
    const model::Cycle start = now();
    if (has_request() || may_send_changed_ || outputs_.wake_at <= now()) {
      if (has_request()) access_waits_ ? serve_access(*ikernel) : serve_packet(*ikernel);
      may_send_changed_ = false;
      outputs_.wake_at = ikernel->work();
    }
    if (now() != start) continue;
    resting_ = true;
    next_cycle();
    resting_ = false;
  }
}

void ModelRunner::serve_access(model::Ikernel& ikernel) {
  access_waits_ = false;
  const auto result = perform(*access_, ikernel);
  if (!access_ || access_waits_) return;  // the gateway has given up meanwhile
  outputs_.reply_done = 1;
  outputs_.reply_failed = !result;
  outputs_.reply_data = result.value_or(0);
}

void ModelRunner::serve_packet(model::Ikernel& ikernel) {
  const auto other = turn_ == model::kToHost ? model::kToNet : model::kToHost;
  if (inboxes_[other].whole) turn_ = other;
  model::Packet packet = std::exchange(inboxes_[turn_], {}).packet;
  turn_ == model::kToHost ? ikernel.from_net(packet) : ikernel.from_host(packet);
}

void ModelRunner::send(model::Direction direction, const model::Packet& packet) {
  check_range(packet.owner, packet.ring);
  Piece& piece = outputs_.piece = empty_piece(packet);
  outputs_.sending = 1 + direction;
  for (auto rest = std::span(packet.payload); piece.last == 0; rest = rest.subspan(piece.bytes)) {
    piece.bytes = std::min(rest.size(), piece.data.size());
    piece.last = piece.bytes == rest.size();
    std::ranges::copy(rest.first(piece.bytes), piece.data.begin());
    do next_cycle();
    while (!inputs_.beat_left);
  }
  outputs_.sending = 0;
  if (packet.ring != 0) next_cycle();  // for may_send() to show the credit spent
}

bool ModelRunner::may_send(model::Direction direction, unsigned owner, unsigned ring) const {
  check_range(owner, ring);
  const unsigned bit = direction * hw::card::kClasses + model::class_of(owner);
  return (inputs_.uncongested >> bit & 1) != 0 && (ring == 0 || (inputs_.credit >> ring & 1) != 0);
}

std::optional<model::DramWord> ModelRunner::read_dram(unsigned owner, std::uint32_t address) {
  return use_dram({.valid = 1, .owner = owner, .address = address});
}

bool ModelRunner::write_dram(unsigned owner, std::uint32_t address, const model::DramWord& word,
                             std::uint64_t byte_mask) {
  return use_dram({word, byte_mask, 1, owner, address, 1}).has_value();
}

std::optional<model::DramWord> ModelRunner::use_dram(ModelOutputs::DramRequest request) {
  check_range(request.owner, 0);
  if (request.address >= kDramWords) return {};
  outputs_.dram = request;
  responded_ = false;
  do next_cycle();
  while (!inputs_.request_left);
  outputs_.dram.valid = 0;
  while (!responded_) next_cycle();
  return response_;
}

}  // namespace nicasim::fpga
