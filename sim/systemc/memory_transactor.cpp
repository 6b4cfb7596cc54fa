#include "sim/systemc/memory_transactor.h"

namespace nicasim::systemc {
namespace {

// As a memory controller's queue would, this holds the FPGA back when the memory is slow.
constexpr std::size_t kMostAccesses = 64;
constexpr std::uint64_t kWordBytes = sizeof(CardMemory::Word);

}  // namespace

void MemoryTransactor::read(std::uint32_t address, std::uint8_t tag) {
  start_call([this, address, &access = accesses_.emplace_back(Access{{tag, {}}})] {
    transport(socket_, {tlm::TLM_READ_COMMAND, address * kWordBytes, access.response.data},
              "card memory at");
    access.finished = true;
  });
}

void MemoryTransactor::write(std::uint32_t address, const Word& data, std::uint64_t bytes,
                             std::uint8_t tag) {
  start_call([this, address, bytes, &access = accesses_.emplace_back(Access{{tag, data}})] {
    Request request{tlm::TLM_WRITE_COMMAND, address * kWordBytes, access.response.data};
    Word enables;
    for (std::size_t byte = 0; byte < enables.size(); ++byte) {
      enables[byte] = (bytes >> byte & 1) != 0 ? TLM_BYTE_ENABLED : TLM_BYTE_DISABLED;
    }
    if (~bytes != 0) request.byte_enables = enables;
    transport(socket_, request, "card memory at");
    access.finished = true;
  });
}

CardMemory::Status MemoryTransactor::clock() {
  return {.ready = accesses_.size() < kMostAccesses,
          .busy = !accesses_.empty(),
          .has_response = !accesses_.empty() && accesses_.front().finished};
}

CardMemory::Response MemoryTransactor::take_response() {
  const Response response = accesses_.front().response;
  accesses_.pop_front();
  return response;
}

}  // namespace nicasim::systemc
