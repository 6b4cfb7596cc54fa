#include "driver/card/catalog.h"

#include <fmt/core.h>
#include <uuid/uuid.h>

#include <cerrno>
#include <charconv>
#include <sstream>

#include "driver/abi/catalog_file.h"
#include "driver/abi/environment.h"
#include "driver/base/small_file.h"
#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {

std::span<const hw::Ikernel> listed_ikernels() {
  static const abi::Catalog catalog = [] {
    const char* path = ::secure_getenv(abi::kCatalogVariable);
    if (path == nullptr || *path == '\0') return abi::Catalog();
    try {
      std::istringstream text(read_small_file(path));
      return abi::Catalog(text);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("cannot read ${}, {}: {}", abi::kCatalogVariable, path, error.what()));
    }
  }();
  return catalog.ikernels();
}

const hw::Ikernel* find_ikernel(const Uuid& uuid) {
  for (const hw::Ikernel& ikernel : listed_ikernels()) {
    if (ikernel.uuid == uuid) return &ikernel;
  }
  for (const hw::Ikernel& ikernel : hw::kIkernels) {
    if (ikernel.uuid == uuid) return &ikernel;
  }
  return nullptr;
}

std::string ikernel_name(const Uuid& uuid) {
  if (const hw::Ikernel* ikernel = find_ikernel(uuid)) return std::string(ikernel->name);
  std::array<char, UUID_STR_LEN> text{};
  uuid_unparse_lower(uuid.data(), text.data());
  return text.data();
}

std::optional<std::uint32_t> parse_word(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::uint32_t register_address(const hw::Ikernel& ikernel, std::string_view name_or_number) {
  if (const auto number = parse_word(name_or_number)) return *number;
  std::string choices = "a number";
  for (const hw::Register& candidate : ikernel.registers) {
    if (candidate.name == name_or_number) return candidate.address;
    choices += fmt::format(", {}", candidate.name);
  }
  throw Refusal(EINVAL, fmt::format("{} has no register '{}'; give one of: {}", ikernel.name,
                                    name_or_number, choices));
}

std::uint32_t register_address(const Uuid& uuid, std::string_view name_or_number) {
  if (const hw::Ikernel* known = find_ikernel(uuid))
    return register_address(*known, name_or_number);
  const std::string name = ikernel_name(uuid);
  return register_address(hw::Ikernel{.name = name}, name_or_number);
}

}  // namespace nicasim::card
