// Makes requests for the coap ikernel, sound and unsound.
#pragma once

#include <string>

#include "sim/kit/traffic.h"

namespace nicasim::kit::coap {

inline constexpr const char* kHeader = R"({"alg":"HS256","typ":"JWT"})";
inline constexpr std::uint32_t kNow = 1'800'000'000;

std::string token(const std::string& key, const std::string& claims,
                  const std::string& header = kHeader);
// A POST whose map holds only the token.
Bytes request(const std::string& token);
// Random in its options, its map and its token, whose claims lie around kNow. Half are damaged.
Bytes random_request(Random& random, const std::string& key);

}  // namespace nicasim::kit::coap
