// Names for ikernels and their registers: of those in $NICA_CATALOG, and those that ship.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "driver/card/types.h"
#include "hw/description.h"

namespace nicasim::card {

// Reads $NICA_CATALOG the first time. Throws std::runtime_error.
std::span<const hw::Ikernel> listed_ikernels();

const hw::Ikernel* find_ikernel(const Uuid& uuid);

// The ikernel's name, or else its UUID as text.
std::string ikernel_name(const Uuid& uuid);

// A 32-bit number, in decimal or after 0x in hexadecimal.
std::optional<std::uint32_t> parse_word(std::string_view text);

// Refuses an unknown name with EINVAL, listing the names there are.
std::uint32_t register_address(const hw::Ikernel& ikernel, std::string_view name_or_number);
std::uint32_t register_address(const Uuid& uuid, std::string_view name_or_number);

}  // namespace nicasim::card
