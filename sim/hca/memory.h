// Protection domains, memory regions and memory windows: every DMA is checked here.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/abi/verbs_commands.h"
#include "sim/hca/address_space.h"
#include "sim/hca/burst.h"
#include "sim/hca/directory.h"

namespace nicasim::hca {

class MemoryKey;
using KeyDirectory = Directory<MemoryKey>;

// A range as a packet names it, and the queue pair that the packet came to.
struct RemoteRange {
  std::uint32_t key;
  std::uint64_t address;
  std::uint64_t length;
  std::uint32_t qp_number;
};

// An access returns false if a key, a range or a right is wrong, or the memory is not mapped.
// An empty range needs no key.
class ProtectionDomain {
 public:
  ProtectionDomain(KeyDirectory& keys, std::shared_ptr<AddressSpace> space)
      : keys_(keys), space_(std::move(space)) {}

  AddressSpace& space() const { return *space_; }

  bool allows(std::span<const ibv_sge> list, unsigned access) const;
  bool gather(std::span<const ibv_sge> list, std::uint64_t offset, std::span<std::uint8_t> data,
              Burst& burst) const;
  // `last` ends the message, which may be shorter than the list.
  bool scatter(std::span<const ibv_sge> list, std::uint64_t offset,
               std::span<const std::uint8_t> data, Burst& burst, bool last) const;

  bool allows(const RemoteRange& range, unsigned access) const;
  // Both move the start of the range.
  bool read(const RemoteRange& range, unsigned access, std::span<std::uint8_t> data,
            Burst& burst) const;
  bool write(const RemoteRange& range, unsigned access, std::span<const std::uint8_t> data,
             Burst& burst) const;

  bool bind_window(const abi::SendEntry& request, std::uint32_t qp_number) const;
  bool invalidate_window(std::uint32_t key) const;

  // The region that a local key names in this domain.
  MemoryKey* find_region(std::uint32_t key) const;

 private:
  MemoryKey* find(std::uint32_t key) const;
  std::optional<std::uint64_t> locate(const ibv_sge& range, unsigned access) const;
  std::optional<std::uint64_t> locate(const RemoteRange& range, unsigned access) const;
  template <typename Byte, typename Move>
  bool walk(std::span<const ibv_sge> list, std::uint64_t offset, std::span<Byte> data,
            unsigned access, Move move) const;

  KeyDirectory& keys_;
  std::shared_ptr<AddressSpace> space_;
};

// A region or a window. A key is its number in the directory, followed by an 8-bit tag.
class MemoryKey : public std::enable_shared_from_this<MemoryKey> {
 public:
  enum class Kind { kRegion, kWindowType1, kWindowType2 };

  MemoryKey(KeyDirectory& keys, Kind kind, std::shared_ptr<ProtectionDomain> domain,
            std::optional<std::uint32_t> number = {})
      : entry_(keys, *this, number), kind_(kind), domain_(std::move(domain)) {}
  ~MemoryKey() { set_extent({}); }

  std::uint32_t key() const { return entry_.number() << 8 | tag_; }
  bool is_region() const { return kind_ == Kind::kRegion; }
  bool is_on_demand() const { return (extent_.access & IBV_ACCESS_ON_DEMAND) != 0; }
  // Throws Refusal, and then changes nothing.
  void register_range(std::shared_ptr<ProtectionDomain> domain, const abi::RegisterMemory& range);

 private:
  friend class ProtectionDomain;

  struct Extent {
    std::uint64_t iova = 0;
    std::uint64_t length = 0;
    std::uint64_t address = 0;  // in the address space
    unsigned access = 0;
  };

  void set_extent(const Extent& extent);
  std::optional<std::uint64_t> locate(std::uint64_t iova, std::uint64_t length,
                                      unsigned access) const;

  KeyDirectory::Entry entry_;
  Kind kind_;
  std::shared_ptr<ProtectionDomain> domain_;
  std::uint8_t tag_ = 0;
  Extent extent_;
  std::shared_ptr<MemoryKey> region_;  // that a window is bound to
  std::uint32_t qp_number_ = 0;        // that a type 2 window is bound to
};

std::uint64_t total_length(std::span<const ibv_sge> list);

}  // namespace nicasim::hca
