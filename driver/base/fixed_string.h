// Text in a fixed field of a message: padded with zeros, and unterminated when it fills the field.
#pragma once

#include <array>
#include <cstring>
#include <string_view>

namespace nicasim::abi {

template <std::size_t Size>
std::string_view text_of(const std::array<char, Size>& field) {
  return {field.data(), ::strnlen(field.data(), Size)};
}

}  // namespace nicasim::abi
