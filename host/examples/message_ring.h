// A custom ring with its receive buffers, each of which is posted again once it has been read.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "host/examples/attached_socket.h"

namespace nicasim::examples {

class MessageRing {
 public:
  using Message = std::span<const std::uint8_t>;

  MessageRing(ikernel* sender, std::uint32_t size, std::uint32_t message_bytes)
      : size_(size), message_bytes_(message_bytes), buffers_(std::size_t{size} * message_bytes) {
    ring_.reset(custom_ring_create(sender, size));
    check(ring_ != nullptr, "cannot create a ring");
    region_.reset(
        custom_ring_reg_mr(ring_.get(), buffers_.data(), buffers_.size(), IBV_ACCESS_LOCAL_WRITE));
    check(region_ != nullptr, "cannot register the ring's buffers");
    for (std::uint32_t index = 0; index < size; ++index) post(index, index + 1 == size);
  }

  int id() const { return custom_ring_handle(ring_.get()); }

  // Calls `take` with each Message that has arrived, and says whether there was any.
  bool receive(const auto& take) {
    std::array<ibv_wc, 256> completions;
    const int count = custom_ring_poll_cq(ring_.get(), completions.size(), completions.data());
    check(count >= 0, "cannot poll the ring");
    for (const ibv_wc& completion : std::span(completions).first(count)) {
      if (completion.status != IBV_WC_SUCCESS) {
        throw std::runtime_error(std::string("a receive failed: ") +
                                 ibv_wc_status_str(completion.status));
      }
      take(Message(buffer(completion.wr_id), completion.byte_len));
      // Credits cost a round trip to the manager, so they go back a quarter of the ring at a time.
      post(completion.wr_id, ++received_ % (size_ / 4 + 1) == 0);
    }
    return count > 0;
  }

 private:
  std::uint8_t* buffer(std::uint64_t index) { return &buffers_[index * message_bytes_]; }

  void post(std::uint64_t index, bool update_credits) {
    ibv_sge space{reinterpret_cast<std::uintptr_t>(buffer(index)), message_bytes_, region_->lkey};
    ibv_recv_wr request{.wr_id = index, .sg_list = &space, .num_sge = 1};
    ibv_recv_wr* rejected = nullptr;
    check(custom_ring_post_recv_attr(ring_.get(), &request, &rejected, 1, update_credits) == 0,
          "cannot post a receive");
  }

  std::uint32_t size_;
  std::uint32_t message_bytes_;
  std::uint64_t received_ = 0;
  std::vector<std::uint8_t> buffers_;
  Owned<custom_ring> ring_{nullptr, custom_ring_destroy};
  Owned<ibv_mr> region_{nullptr, ibv_dereg_mr};
};

}  // namespace nicasim::examples
