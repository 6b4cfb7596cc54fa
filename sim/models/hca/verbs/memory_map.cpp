#include "sim/models/hca/verbs/memory_map.h"

#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <string_view>

namespace nicasim::hca {
namespace {

// The argument of PROCMAP_QUERY, which is newer than Debian 12's headers.
struct MapQuery {
  std::uint64_t size = sizeof(MapQuery);
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t rights = 0;
  std::uint64_t page_size = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint32_t name_bytes = 0;
  std::uint32_t build_id_bytes = 0;
  std::uint64_t name = 0;
  std::uint64_t build_id = 0;
};

constexpr unsigned long kQueryMap = _IOWR('f', 17, MapQuery);
constexpr std::uint64_t kMayRead = 1;
constexpr std::uint64_t kMayWrite = 2;
constexpr std::string_view kSystemVPrefix = "/SYSV";

Mapping parse_mapping(const std::string& line) {
  Mapping mapping;
  std::array<char, 4> rights{};
  unsigned major = 0;
  unsigned minor = 0;
  int name_at = 0;
  std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n",
              &mapping.start, &mapping.end, rights.data(), &mapping.offset, &major, &minor,
              &mapping.inode, &name_at);
  mapping.readable = rights[0] == 'r';
  mapping.writable = rights[1] == 'w';
  mapping.system_v = std::string_view(line).substr(name_at).starts_with(kSystemVPrefix);
  mapping.device = makedev(major, minor);
  return mapping;
}

}  // namespace

std::optional<Mapping> MemoryMap::at(std::uint64_t address) const {
  std::array<char, PATH_MAX> name;
  MapQuery query{.address = address,
                 .name_bytes = name.size(),
                 .name = reinterpret_cast<std::uintptr_t>(name.data())};
  if (::ioctl(maps_.get(), kQueryMap, &query) != 0) {
    return errno == ENOENT ? std::nullopt : scan_for(address);
  }
  return Mapping{
      .start = query.start,
      .end = query.end,
      .readable = (query.rights & kMayRead) != 0,
      .writable = (query.rights & kMayWrite) != 0,
      .system_v = std::string_view(name.data(), query.name_bytes).starts_with(kSystemVPrefix),
      .device = makedev(query.major, query.minor),
      .inode = query.inode,
      .offset = query.offset};
}

std::optional<Mapping> MemoryMap::scan_for(std::uint64_t address) const {
  std::string unread;
  std::array<char, 4096> block;
  ::lseek(maps_.get(), 0, SEEK_SET);
  for (ssize_t size = 0; (size = ::read(maps_.get(), block.data(), block.size())) > 0;) {
    unread.append(block.data(), size);
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unread.find('\n', start)) != std::string::npos;
         start = end + 1) {
      const Mapping mapping = parse_mapping(unread.substr(start, end - start));
      if (address >= mapping.end) continue;
      return address >= mapping.start ? std::optional(mapping) : std::nullopt;
    }
    unread.erase(0, start);
  }
  return {};
}

}  // namespace nicasim::hca
