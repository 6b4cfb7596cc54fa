#include "driver/verbs/queries.h"

#include <algorithm>
#include <cstring>

#include "driver/verbs/context.h"

namespace nicasim::verbs {
namespace {

namespace limits = abi::limits;

// A locally administered prefix, and a part that no tool mistakes for a real adapter.
constexpr std::uint32_t kVendor = 0x020000;
constexpr std::uint32_t kPart = 0x4e49;
constexpr std::uint64_t kClockKilohertz = 1'000'000;
constexpr std::uint64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr std::uint8_t kFourLanes = 2;
constexpr std::uint8_t k25GbpsPerLane = 32;
constexpr std::uint64_t kPortMbps = 100'000;
constexpr std::uint8_t kLinkDisabled = 3;
constexpr std::uint8_t kLinkUp = 5;
// Of active_speed_ex, which is newer than Debian 12's headers.
constexpr std::size_t kWideSpeedOffset = offsetof(ibv_port_attr, port_cap_flags2) + 4;

template <typename Structure>
void copy_out(const Structure& from, void* to, std::size_t size) {
  std::memset(to, 0, size);
  std::memcpy(to, &from, std::min(size, sizeof from));
}

}  // namespace

void query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                  ibv_device_attr_ex* attributes, std::size_t size) {
  checks_of(context, "ibv_query_device_ex")
      .require(input == nullptr || input->comp_mask == 0, EINVAL, "comp_mask is not 0");
  ibv_device_attr_ex all{};
  ibv_device_attr& basic = all.orig_attr;
  std::strcpy(basic.fw_ver, NICASIM_VERSION);
  basic.node_guid = basic.sys_image_guid = Context::of(context).device().guid;
  basic.vendor_id = kVendor;
  basic.vendor_part_id = kPart;
  basic.device_cap_flags = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
                           IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT |
                           IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
                           IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_XRC | IBV_DEVICE_MEM_MGT_EXTENSIONS |
                           IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  basic.max_mr_size = ~std::uint64_t{0};
  basic.page_size_cap = ~std::uint64_t{0xfff};
  basic.max_qp = limits::kQueuePairs;
  basic.max_qp_wr = basic.max_srq_wr = limits::kQueueDepth;
  basic.max_sge = basic.max_sge_rd = basic.max_srq_sge = limits::kSges;
  basic.max_cq = basic.max_pd = basic.max_ah = basic.max_srq = limits::kObjects;
  basic.max_cqe = limits::kCompletions;
  basic.max_mr = basic.max_mw = limits::kKeys;
  basic.max_qp_rd_atom = basic.max_qp_init_rd_atom = limits::kReadDepth;
  basic.max_res_rd_atom = limits::kReadDepth * limits::kQueuePairs;
  basic.atomic_cap = IBV_ATOMIC_HCA;
  basic.max_mcast_grp = limits::kMulticastGroups;
  basic.max_mcast_qp_attach = limits::kQpsPerGroup;
  basic.max_total_mcast_qp_attach = limits::kMulticastGroups * limits::kQpsPerGroup;
  basic.max_pkeys = basic.phys_port_cnt = all.phys_port_cnt_ex = 1;

  constexpr std::uint32_t kMessages =
      IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
  constexpr std::uint32_t kConnected = kMessages | IBV_ODP_SUPPORT_WRITE;
  constexpr std::uint32_t kReliable = kConnected | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC;
  all.odp_caps = {IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT, {kReliable, kConnected, kMessages}};
  all.xrc_odp_caps = kReliable;
  all.completion_timestamp_mask = ~std::uint64_t{0};
  all.hca_core_clock = kClockKilohertz;
  all.max_dm_size = limits::kDeviceMemoryBytes;
  all.cq_mod_caps = {limits::kModerationCount, limits::kModerationMicroseconds};
  all.device_cap_flags_ex = basic.device_cap_flags;
  copy_out(all, attributes, size);
}

void query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes,
                std::size_t size) {
  Context& owner = Context::of(context);
  const auto status = owner.connection().call(abi::QueryStatus{port});
  const std::uint16_t lid = owner.device().lid;
  const ibv_port_attr all{.state = status.state,
                          .max_mtu = IBV_MTU_4096,
                          .active_mtu = status.active_mtu,
                          .gid_tbl_len = limits::kGids,
                          .port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
                          .max_msg_sz = limits::kMessageBytes,
                          .bad_pkey_cntr = status.pkey_violations,
                          .qkey_viol_cntr = status.qkey_violations,
                          .pkey_tbl_len = 1,
                          .lid = lid,
                          .max_vl_num = 1,
                          .active_width = kFourLanes,
                          .active_speed = k25GbpsPerLane,
                          .phys_state = status.state == IBV_PORT_ACTIVE ? kLinkUp : kLinkDisabled,
                          .link_layer = IBV_LINK_LAYER_ETHERNET,
                          .flags = static_cast<std::uint8_t>(lid == 0 ? IBV_QPF_GRH_REQUIRED : 0)};
  copy_out(all, attributes, size);
  if (const std::uint32_t speed = all.active_speed; size >= kWideSpeedOffset + sizeof speed) {
    std::memcpy(reinterpret_cast<char*>(attributes) + kWideSpeedOffset, &speed, sizeof speed);
  }
}

std::uint64_t port_speed(ibv_context* context, std::uint32_t port) {
  const auto status = Context::of(context).connection().call(abi::QueryStatus{port});
  return status.state == IBV_PORT_ACTIVE ? kPortMbps / 100 : 0;
}

void query_clock(ibv_context* context, ibv_values_ex* values) {
  checks_of(context, "ibv_query_rt_values_ex")
      .require((values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) == 0, EINVAL,
               "comp_mask has unknown bits");
  const std::uint64_t now = Context::of(context).connection().call(abi::QueryStatus{}).nanoseconds;
  values->raw_clock.tv_sec = static_cast<time_t>(now / kNanosecondsPerSecond);
  values->raw_clock.tv_nsec = static_cast<long>(now % kNanosecondsPerSecond);
}

std::optional<ibv_gid_entry> find_gid(ibv_context* context, std::uint32_t port,
                                      std::uint32_t index) {
  const Checks checks = checks_of(context, "ibv_query_gid");
  checks.require(port == abi::kPortNumber, EINVAL, "there is only port 1");
  checks.require(index < limits::kGids, EINVAL, "the table has %u entries", limits::kGids);
  const ibv_gid_entry entry = Context::of(context).connection().call(abi::QueryGids{})[index];
  return entry.port_num != 0 ? std::optional(entry) : std::nullopt;
}

void copy_gid_entry(const ibv_gid_entry& entry, void* to, std::size_t size) {
  require(size >= sizeof entry);
  copy_out(entry, to, size);
}

}  // namespace nicasim::verbs
