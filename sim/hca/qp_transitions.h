// Which changes of state and attributes ibv_modify_qp allows.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "sim/hca/port.h"

namespace nicasim::hca {

const char* state_name(ibv_qp_state state);

// Throws Refusal, saying what is wrong.
void check_modification(ibv_qp_type type, ibv_qp_state from, const ibv_qp_attr& attributes,
                        std::uint32_t mask, const Port& port);

}  // namespace nicasim::hca
