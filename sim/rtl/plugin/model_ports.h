// The ports of an ikernel as hw/dpi/dpi_ikernel.sv passes them, in whole words.
#pragma once

#include <array>
#include <cstdint>

#include "hw/model.h"

namespace nicasim::fpga {

// A beat, with its packet's metadata.
struct Piece {
  std::array<std::uint8_t, 64> data;
  std::uint64_t source_mac, destination_mac;
  std::uint32_t unused, source_ip, source_port, destination_ip, destination_port;
  std::uint32_t has_tag, tag, ip_id, owner, ring, flow, id, bytes, last;
};

struct ModelAccess {
  enum Operation : std::uint32_t { kRead, kWrite, kClear };
  Operation operation;
  std::uint32_t owner, address, data;
};

struct ModelInputs {
  model::Cycle now = 0;
  std::uint32_t uncongested = 0;
  std::uint64_t credit = 0;
  bool beat_left = false;
  bool request_left = false;
};

struct ModelOutputs {
  struct DramRequest {
    model::DramWord data;
    std::uint64_t write_bytes;
    std::uint32_t valid, owner, address, write;
  };

  Piece piece;
  DramRequest dram;
  std::array<std::uint8_t, 16> uuid;  // last byte first
  model::Cycle wake_at;
  std::array<std::uint32_t, 2> ready;  // by direction
  std::uint32_t sending;               // 0, or 1 + the direction
  std::uint32_t reply_done, reply_failed, reply_data, events, idle;
};

static_assert(sizeof(Piece) == 136 && sizeof(ModelOutputs) == 280, "as in dpi_ikernel.sv");

}  // namespace nicasim::fpga
