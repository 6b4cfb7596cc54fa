#include "driver/verbs/work_ring.h"

#include <algorithm>
#include <utility>

#include "driver/verbs/idle.h"

namespace nicasim::verbs {
namespace {

int write_receive(WorkRing& ring, const ibv_recv_wr& request) {
  const auto count = static_cast<std::uint32_t>(request.num_sge);
  if (ring.lost()) return EIO;
  if (count > max_receive_sges(ring)) return EINVAL;
  std::byte* slot = ring.claim();
  if (slot == nullptr) return ENOMEM;
  auto* entry = new (slot) abi::ReceiveEntry{request.wr_id, count};
  std::copy_n(request.sg_list, count, reinterpret_cast<ibv_sge*>(entry + 1));
  return 0;
}

}  // namespace

void WorkRing::attach(Connection& connection, abi::Handle handle, abi::Ring ring) {
  connection_ = &connection;
  handle_ = handle;
  ring_ = ring;
}

std::byte* WorkRing::claim() {
  const std::uint32_t index = ring_.header().produced + claimed_;
  if (index - ring_.header().consumed >= layout().slots) return nullptr;
  ++claimed_;
  return ring_.slot(index);
}

void WorkRing::publish() {
  if (claimed_ == 0) return;
  abi::RingHeader& header = ring_.header();
  header.produced += std::exchange(claimed_, 0);
  if (header.wanted.exchange(abi::Wanted::kNothing) != abi::Wanted::kNothing) {
    connection_->ring_doorbell(handle_);
  }
  note_progress();
}

std::uint32_t max_receive_sges(const WorkRing& ring) {
  return (ring.layout().stride - sizeof(abi::ReceiveEntry)) / sizeof(ibv_sge);
}

int post_receives(WorkRing& ring, ibv_recv_wr* request, ibv_recv_wr** rejected) {
  const std::lock_guard lock(ring);
  int error = 0;
  while (request != nullptr && (error = write_receive(ring, *request)) == 0)
    request = request->next;
  if (error != 0) *rejected = request;
  ring.publish();
  return error;
}

}  // namespace nicasim::verbs
