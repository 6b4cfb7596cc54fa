// The C interface: checks arguments, and turns exceptions into errno.
#include "host/libnica/nica.h"

#include <algorithm>
#include <cerrno>
#include <new>
#include <type_traits>

#include "driver/base/cancellation.h"
#include "host/libnica/instance.h"

using nicasim::libnica::fail;
using nicasim::libnica::Instance;
using nicasim::libnica::Ring;

struct ikernel {
  std::shared_ptr<Instance> instance;
};

struct custom_ring : Ring {
  using Ring::Ring;
};

namespace {

// Returns what `body` does, or 0 if that is nothing; on failure -1 or null, with errno set.
template <typename Body>
auto with_errno(Body body) {
  using Result = decltype(body());
  const nicasim::CancellationDeferred deferred;
  int error = EIO;
  try {
    if constexpr (std::is_void_v<Result>) {
      body();
      return 0;
    } else {
      return body();
    }
  } catch (const std::system_error& failure) {
    error = failure.code().value();
  } catch (const std::bad_alloc&) {
    error = ENOMEM;
  } catch (const std::exception&) {
    error = EIO;
  }
  errno = error;
  if constexpr (std::is_pointer_v<Result>) {
    return Result{};
  } else {
    return -1;
  }
}

template <typename T>
T* required(T* argument) {
  if (argument == nullptr) fail(EINVAL);
  return argument;
}

int count_until(const ibv_recv_wr* list, const ibv_recv_wr* end) {
  int count = 0;
  for (; list != end && list != nullptr; list = list->next) ++count;
  return count;
}

}  // namespace

#pragma GCC diagnostic ignored "-Wshadow"  // as in the header

ikernel* ik_create_attrs(const char* netdev, const uuid_t uuid, struct ik_create_attrs* attrs) {
  return with_errno([&] {
    nicasim::abi::Uuid bytes;
    std::copy_n(required(uuid), bytes.size(), bytes.begin());
    const bool has_dram_size = attrs != nullptr && attrs->size >= sizeof *attrs;
    return new ikernel{std::make_shared<Instance>(required(netdev), bytes,
                                                  has_dram_size ? attrs->log_dram_size : 0)};
  });
}

int ik_destroy(ikernel* ik) {
  return with_errno([&] {
    required(ik)->instance->destroy();
    delete ik;
  });
}

int ik_attach(int socket, ikernel* ik, uint32_t* h2n_flow_id, uint32_t* n2h_flow_id) {
  return with_errno([&] {
    const nicasim::abi::AttachReply flows = required(ik)->instance->attach(socket);
    if (h2n_flow_id != nullptr) *h2n_flow_id = flows.h2n_flow;
    if (n2h_flow_id != nullptr) *n2h_flow_id = flows.n2h_flow;
  });
}

int ik_detach(int socket, ikernel* ik) {
  return with_errno([&] { required(ik)->instance->detach(socket); });
}

int ik_write(ikernel* ik, int address, int value) {
  return with_errno([&] { required(ik)->instance->write(address, value); });
}

int ik_read(ikernel* ik, int address, int* value) {
  return with_errno([&] {
    int& result = *required(value);
    result = static_cast<int>(required(ik)->instance->read(address));
  });
}

int ik_axi_read(ikernel* /*ik*/, int /*address*/, int* /*value*/) {
  errno = EOPNOTSUPP;
  return -1;
}

custom_ring* custom_ring_create(ikernel* ik, unsigned int max_cr_size) {
  return with_errno([&] {
    if (max_cr_size == 0 || max_cr_size > MAX_CR_SIZE) fail(EINVAL);
    return new custom_ring(required(ik)->instance, max_cr_size);
  });
}

int custom_ring_destroy(custom_ring* cr) {
  return with_errno([&] {
    required(cr)->destroy();
    delete cr;
  });
}

int custom_ring_handle(custom_ring* cr) {
  return with_errno([&] { return static_cast<int>(required(cr)->id()); });
}

ibv_mr* custom_ring_reg_mr(custom_ring* cr, void* addr, size_t length, ibv_access_flags access) {
  const unsigned flags = access;
  return with_errno([&] { return ibv_reg_mr(required(cr)->queue().pd(), addr, length, flags); });
}

int custom_ring_post_recv(custom_ring* cr, ibv_recv_wr* recv_wr, ibv_recv_wr** bad_wr) {
  return custom_ring_post_recv_attr(cr, recv_wr, bad_wr, count_until(recv_wr, nullptr), true);
}

int custom_ring_post_recv_attr(custom_ring* cr, ibv_recv_wr* recv_wr, ibv_recv_wr** bad_wr,
                               int num_of_entries, bool update_credits) {
  ibv_recv_wr* unposted = recv_wr;
  const int result = with_errno([&] {
    ibv_qp* const qp = required(cr)->queue().qp();
    if (num_of_entries < 0) fail(EINVAL);
    const int error = recv_wr == nullptr ? 0 : ibv_post_recv(qp, recv_wr, &unposted);
    if (error == 0) {
      unposted = nullptr;
    } else {
      num_of_entries = std::min(num_of_entries, count_until(recv_wr, unposted));
    }
    cr->add_credits(num_of_entries, update_credits);
    if (error != 0) fail(error);
  });
  if (result != 0 && bad_wr != nullptr) *bad_wr = unposted;
  return result;
}

int custom_ring_poll_cq(custom_ring* cr, int num_entries, ibv_wc* wc) {
  return with_errno([&] {
    if (num_entries < 0) fail(EINVAL);
    return required(cr)->poll(num_entries, required(wc));
  });
}
