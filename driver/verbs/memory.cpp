#include "driver/verbs/memory.h"

#include <sys/mman.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <memory>

#include "driver/verbs/context.h"

namespace nicasim::verbs {
namespace {

// The protection that a whole range has. DMA through /proc/self/mem would ignore it.
std::uint32_t protection_of(std::uint64_t address, std::uint64_t length) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  require(maps != nullptr, errno);
  std::uint32_t protection = PROT_READ | PROT_WRITE;
  const std::uint64_t end = address + length;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::array<char, 2> rights{};
  while (address < end && std::fscanf(maps.get(), "%" SCNx64 "-%" SCNx64 " %2c%*[^\n]", &low, &high,
                                      rights.data()) == 3) {
    if (high <= address) continue;
    if (low > address) break;
    protection &= (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0);
    address = high;
  }
  return address >= end ? protection : PROT_NONE;
}

void submit(Region& region, ibv_pd* pd, abi::RegisterMemory registration) {
  Context& context = Context::of(region.context);
  registration.pd = context.handle_of(pd);
  registration.replaces = region.handle;
  if ((registration.access & IBV_ACCESS_ON_DEMAND) == 0) {
    registration.mapped = protection_of(registration.address, registration.length);
  }
  const abi::Created created = context.connection().call(registration);
  region.pd = pd;
  region.addr = reinterpret_cast<void*>(registration.address);
  region.length = registration.length;
  region.handle = created.handle;
  region.lkey = region.rkey = created.number;
  region.registration = registration;
}

}  // namespace

ibv_pd* allocate_pd(ibv_context* context) {
  return new ibv_pd{context, Context::of(context).connection().call(abi::AllocatePd{}).handle};
}

ibv_mr* register_memory(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova,
                        unsigned access) {
  auto region = std::make_unique<Region>();
  region->context = pd->context;
  submit(*region, pd,
         {.address = reinterpret_cast<std::uintptr_t>(address),
          .length = length,
          .iova = iova,
          .access = access});
  return region.release();
}

void reregister_memory(ibv_mr* mr, int flags, ibv_pd* pd, void* address, std::size_t length,
                       int access) {
  require(flags != 0 && (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) == 0);
  auto& region = static_cast<Region&>(*mr);
  abi::RegisterMemory registration = region.registration;
  if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0) {
    registration.address = registration.iova = reinterpret_cast<std::uintptr_t>(address);
    registration.length = length;
  }
  if ((flags & IBV_REREG_MR_CHANGE_ACCESS) != 0) registration.access = access;
  submit(region, (flags & IBV_REREG_MR_CHANGE_PD) != 0 ? pd : region.pd, registration);
}

void advise_memory(ibv_pd* pd, ibv_advise_mr_advice advice, std::uint32_t flags, ibv_sge* list,
                   std::uint32_t count) {
  require(advice <= IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, EOPNOTSUPP);
  require((flags & ~IBV_ADVISE_MR_FLAG_FLUSH) == 0);
  for (const ibv_sge& range : std::span(list, count)) {
    Context::of(pd->context)
        .connection()
        .call(abi::Prefetch{range, pd->handle, advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE});
  }
}

ibv_mw* allocate_window(ibv_pd* pd, ibv_mw_type type) {
  const abi::Created created =
      Context::of(pd->context).connection().call(abi::AllocateWindow{pd->handle, type});
  return new ibv_mw{pd->context, pd, created.number, created.handle, type};
}

ibv_ah* create_address(ibv_pd* pd, ibv_ah_attr* attributes) {
  abi::CreateAddress command;
  std::memset(&command, 0, sizeof command);
  command.pd = pd->handle;
  abi::copy_address(*attributes, command.attributes);
  const auto created = Context::of(pd->context).connection().call(command);
  return new Address{{pd->context, pd, created.handle}, created.vector};
}

}  // namespace nicasim::verbs
