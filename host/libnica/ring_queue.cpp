#include "host/libnica/ring_queue.h"

#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <optional>
#include <utility>

#include "driver/abi/manager_protocol.h"
#include "host/libnica/failure.h"

namespace nicasim::libnica {
namespace {

using Context = connect::Owned<ibv_context, ibv_close_device>;

ibv_gid fpga_gid() {
  const auto [a, b, c, d] = abi::kFpgaAddress;
  return {.raw = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d}};
}

template <typename T>
T* created(T* object) {
  if (object == nullptr) fail(errno != 0 ? errno : EIO);
  return object;
}

bool is_ipv4(const ibv_gid& gid) {
  in6_addr address{};
  std::memcpy(&address, gid.raw, sizeof address);
  return IN6_IS_ADDR_V4MAPPED(&address);
}

std::optional<ibv_gid_entry> find_gid(ibv_context* context, unsigned interface_index) {
  ibv_device_attr device{};
  if (ibv_query_device(context, &device) != 0) return {};
  for (int port = 1; port <= device.phys_port_cnt; ++port) {
    ibv_port_attr attributes{};
    if (ibv_query_port(context, port, &attributes) != 0) continue;
    for (int index = 0; index < attributes.gid_tbl_len; ++index) {
      ibv_gid_entry entry{};
      if (ibv_query_gid_ex(context, port, index, &entry, 0) == 0 &&
          entry.ndev_ifindex == interface_index && entry.gid_type == IBV_GID_TYPE_ROCE_V2 &&
          is_ipv4(entry.gid)) {
        return entry;
      }
    }
  }
  return {};
}

std::pair<Context, ibv_gid_entry> open_device_of(const std::string& netdev) {
  const unsigned interface_index = ::if_nametoindex(netdev.c_str());
  const connect::Owned<ibv_device*, ibv_free_device_list> devices(ibv_get_device_list(nullptr));
  if (interface_index == 0 || !devices) fail(ENODEV);

  int error = ENODEV;
  for (ibv_device** device = devices.get(); *device != nullptr; ++device) {
    Context context(ibv_open_device(*device));
    if (!context) {
      error = errno;
    } else if (const auto gid = find_gid(context.get(), interface_index)) {
      return {std::move(context), *gid};
    }
  }
  fail(error);
}

void modify(ibv_qp* qp, ibv_qp_attr attributes, int mask) {
  if (const int error = ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask)) fail(error);
}

// The FPGA only sends, so the peer's QP number is never used. Its first PSN is 0.
void connect_to_fpga(ibv_qp* qp, const ibv_gid_entry& local) {
  const auto port = static_cast<std::uint8_t>(local.port_num);
  const ibv_global_route route{
      .dgid = fpga_gid(), .sgid_index = static_cast<std::uint8_t>(local.gid_index), .hop_limit = 1};
  modify(qp, {.qp_state = IBV_QPS_INIT, .port_num = port},
         IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  modify(qp,
         {.qp_state = IBV_QPS_RTR,
          .path_mtu = IBV_MTU_1024,
          .ah_attr = {.grh = route, .is_global = 1, .port_num = port}},
         IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN);
  modify(qp, {.qp_state = IBV_QPS_RTS}, IBV_QP_SQ_PSN);
}

}  // namespace

class Domain {
 public:
  explicit Domain(Context context)
      : context_(std::move(context)), pd_(created(ibv_alloc_pd(context_.get()))) {}

  ibv_pd* pd() const { return pd_; }

  // Programs written for NICA deregister memory after destroying its ring, so a domain that is
  // still in use waits in a list, and is tried again whenever another retires.
  static void retire(Domain* domain) {
    // Lock-free, so that a fork in another thread cannot leave it locked.
    static std::atomic<Domain*> waiting{nullptr};
    domain->next_ = waiting.exchange(nullptr);
    while (domain != nullptr) {
      Domain* const current = std::exchange(domain, domain->next_);
      if (ibv_dealloc_pd(current->pd_) != EBUSY) {
        delete current;
        continue;
      }
      current->next_ = waiting.load();
      while (!waiting.compare_exchange_weak(current->next_, current)) {
      }
    }
  }

 private:
  Context context_;
  ibv_pd* pd_;
  Domain* next_ = nullptr;
};

void DomainDeleter::operator()(Domain* domain) const {
  Domain::retire(domain);
}

RingQueue::RingQueue(const std::string& netdev, std::uint32_t depth) {
  auto [context, gid] = open_device_of(netdev);
  domain_.reset(new Domain(std::move(context)));
  ibv_pd* const domain = domain_->pd();
  ibv_device_attr device{};
  if (const int error = ibv_query_device(domain->context, &device)) fail(error);
  const int completions = std::min(static_cast<int>(depth), device.max_cqe);
  cq_.reset(created(ibv_create_cq(domain->context, completions, nullptr, nullptr, 0)));
  ibv_qp_init_attr attributes{.send_cq = cq(),
                              .recv_cq = cq(),
                              .cap = {.max_recv_wr = depth, .max_recv_sge = 1},
                              .qp_type = IBV_QPT_UC};
  qp_.reset(created(ibv_create_qp(domain, &attributes)));
  connect_to_fpga(qp(), gid);
}

}  // namespace nicasim::libnica
