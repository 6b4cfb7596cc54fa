#include "driver/abi/catalog_file.h"

#include <iomanip>
#include <sstream>
#include <stdexcept>

namespace nicasim::abi {
namespace {

constexpr std::string_view kFirstLine = "nica catalog 1";
constexpr std::uint32_t kNoRegister = 0xffffffff;

std::uint32_t read_number(std::istream& text) {
  std::uint32_t number = 0;
  text >> number;
  return number;
}

std::optional<std::uint32_t> read_register(std::istream& text) {
  const std::uint32_t address = read_number(text);
  return address != kNoRegister ? std::optional(address) : std::nullopt;
}

}  // namespace

std::string catalog_text(std::span<const hw::Ikernel> ikernels) {
  std::ostringstream text;
  text << kFirstLine << '\n' << std::hex;
  for (const hw::Ikernel& ikernel : ikernels) {
    text << std::quoted(ikernel.name);
    for (const unsigned byte : ikernel.uuid) text << ' ' << byte;
    text << ' ' << ikernel.ring_register.value_or(kNoRegister) << ' ' << ikernel.log_dram_size
         << ' ' << ikernel.dram_register.value_or(kNoRegister);
    text << '\n' << ikernel.registers.size() << '\n';
    for (const auto& [name, address, doc] : ikernel.registers) {
      text << std::quoted(name) << ' ' << address << ' ' << std::quoted(doc) << '\n';
    }
    text << ikernel.events.size() << '\n';
    for (const auto& [name, offset] : ikernel.events)
      text << std::quoted(name) << ' ' << offset << '\n';
  }
  return text.str();
}

Catalog::Catalog(std::istream& text) {
  if (std::string line; !std::getline(text, line) || line != kFirstLine) {
    throw std::runtime_error("it is not a catalog of this version");
  }
  while (!(text >> std::hex >> std::ws).eof()) {
    if (!read_ikernel(text)) throw std::runtime_error("it is damaged or cut short");
  }
}

bool Catalog::read_ikernel(std::istream& text) {
  hw::Ikernel& ikernel = ikernels_.emplace_back();
  ikernel.name = read_text(text);
  for (std::uint8_t& byte : ikernel.uuid) byte = read_number(text);
  ikernel.ring_register = read_register(text);
  ikernel.log_dram_size = read_number(text);
  ikernel.dram_register = read_register(text);

  auto& registers = registers_.emplace_back();
  for (std::uint32_t left = read_number(text); left > 0 && text; --left) {
    registers.push_back({read_text(text), read_number(text), read_text(text)});
  }
  auto& events = events_.emplace_back();
  for (std::uint32_t left = read_number(text); left > 0 && text; --left) {
    events.push_back({read_text(text), read_number(text)});
  }
  ikernel.registers = registers;
  ikernel.events = events;
  return !text.fail();
}

std::string_view Catalog::read_text(std::istream& text) {
  text >> std::quoted(texts_.emplace_back());
  return texts_.back();
}

}  // namespace nicasim::abi
