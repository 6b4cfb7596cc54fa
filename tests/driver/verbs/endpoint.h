// One end of a connection, made with public verbs only.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <system_error>
#include <vector>

namespace nicasim::verbs::test {

inline constexpr unsigned kAllAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                       IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
inline constexpr std::uint32_t kQkey = 0x1234;

template <typename Object>
using Owned = std::shared_ptr<Object>;

template <typename Object>
Owned<Object> own(Object* object, int (*destroy)(Object*)) {
  if (object == nullptr) throw std::system_error(errno, std::generic_category());
  return {object, destroy};
}

// With $VERBS_TEST_FAR_SOCKET naming another host's adapter, the far end is there. Otherwise both
// ends are on this host. $VERBS_TEST_GID is the GID index.
enum class Side { kNear, kFar };

struct Endpoint {
  // Byte i of its memory is i, or ~i at the far end.
  explicit Endpoint(Side side);

  // Fields that `attributes` leaves empty are the endpoint's own.
  void create_qp(ibv_qp_type type, ibv_qp_init_attr_ex attributes = {});
  void connect(const Endpoint& peer) const;
  ibv_ah_attr address_of(const Endpoint& peer) const;

  std::uint64_t address(std::size_t offset = 0) const;
  ibv_sge range(std::size_t offset, std::uint32_t length) const;
  std::vector<std::uint8_t> bytes(std::size_t offset, std::size_t length) const;

  // Both return the errno.
  int post(ibv_send_wr request, std::vector<ibv_sge> list = {}) const;
  int post_receive(std::vector<ibv_sge> list = {}) const;
  ibv_wc await_completion() const;

  std::vector<std::uint8_t> memory;
  Owned<ibv_context> context;
  Owned<ibv_pd> pd;
  Owned<ibv_mr> mr;
  Owned<ibv_comp_channel> channel;
  Owned<ibv_cq> cq;
  Owned<ibv_xrcd> xrcd;
  Owned<ibv_srq> srq;
  Owned<ibv_qp> qp;
};

}  // namespace nicasim::verbs::test
