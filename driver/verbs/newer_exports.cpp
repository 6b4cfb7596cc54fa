// The functions of libibverbs that are newer than Debian 12's, and that the adapter serves. Other
// new ones reach libibverbs' own stand-ins, which fail with EOPNOTSUPP.

#include "driver/verbs/boundary.h"
#include "driver/verbs/context.h"
#include "driver/verbs/memory.h"
#include "driver/verbs/queries.h"
#include "driver/verbs/stock.h"

using namespace nicasim::verbs;

namespace {

// The start of ibv_mr_init_attr.
struct RegionAttributes {
  enum Field : std::uint64_t { kIova = 1 << 0, kAddress = 1 << 1, kBuffer = 1 << 5 };

  std::size_t length;
  int access;
  std::uint64_t fields;
  std::uint64_t iova;
  void* address;
};

// By name, because the headers may declare it with types that older ones lack.
template <typename Result, typename... Arguments>
Result call_stock(const char* name, Result missing, Arguments... arguments) {
  void* const function = find_stock(name);
  errno = EOPNOTSUPP;
  return function != nullptr ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...)
                             : missing;
}

// libibverbs checks a range against its ibv_buf, which only it understands, and then gives up.
bool left_to_us(const ibv_pd* pd, const ibv_mr* from_stock) {
  return is_ours(pd->context) && from_stock == nullptr && errno == EOPNOTSUPP;
}

}  // namespace

NICASIM_EXPORT ibv_mr* reg_mr_ex(ibv_pd* pd, RegionAttributes* attributes) asm("ibv_reg_mr_ex");
NICASIM_EXPORT ibv_mr* reg_buf_mr(ibv_pd* pd, void* buffer, void* address, std::size_t length,
                                  int access) asm("ibv_reg_buf_mr");
NICASIM_EXPORT int query_port_speed(ibv_context* context, std::uint32_t port,
                                    std::uint64_t* speed) asm("ibv_query_port_speed");

ibv_mr* reg_mr_ex(ibv_pd* pd, RegionAttributes* attributes) {
  using Field = RegionAttributes::Field;
  auto* stock = call_stock<ibv_mr*>("ibv_reg_mr_ex", nullptr, pd, attributes);
  if (!left_to_us(pd, stock)) return stock;
  return result_of([&] {
    const Checks checks = checks_of(pd->context, "ibv_reg_mr_ex");
    const std::uint64_t fields = attributes->fields;
    checks.require((fields & ~(Field::kIova | Field::kAddress | Field::kBuffer)) == 0, EOPNOTSUPP,
                   "the adapter has no dma-buf and no DMA handles");
    checks.require((fields & Field::kAddress) != 0, EINVAL, "comp_mask lacks IBV_REG_MR_MASK_ADDR");
    const auto own_address = reinterpret_cast<std::uintptr_t>(attributes->address);
    return register_memory(pd, attributes->address, attributes->length,
                           (fields & Field::kIova) != 0 ? attributes->iova : own_address,
                           attributes->access);
  });
}

ibv_mr* reg_buf_mr(ibv_pd* pd, void* buffer, void* address, std::size_t length, int access) {
  auto* stock = call_stock<ibv_mr*>("ibv_reg_buf_mr", nullptr, pd, buffer, address, length, access);
  if (!left_to_us(pd, stock)) return stock;
  return ibv_reg_mr_iova2(pd, address, length, reinterpret_cast<std::uintptr_t>(address), access);
}

int query_port_speed(ibv_context* context, std::uint32_t port, std::uint64_t* speed) {
  if (!is_ours(context))
    return call_stock("ibv_query_port_speed", EOPNOTSUPP, context, port, speed);
  return error_of([&] { *speed = port_speed(context, port); });
}
