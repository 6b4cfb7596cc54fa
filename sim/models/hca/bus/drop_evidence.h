#pragma once

#include <optional>
#include <string>

#include "sim/models/hca/bus/diagnostics.h"
#include "sim/wire/bytes.h"

namespace nicasim::hca {

// The fields of a dropped frame that bear on the reason, as a sentence for its sender's author.
std::string evidence_of(Drop reason, wire::Bytes frame, std::optional<std::uint32_t> expected_psn);

}  // namespace nicasim::hca
