#include "hw/model.h"

#include <plugin_description.h>

namespace nicasim::model {
namespace {

using namespace hw::plugin;

constexpr std::size_t kValueAt = 14;
constexpr std::uint32_t kRows = 3;
constexpr std::uint32_t kColumns = 272;
constexpr std::uint32_t kPlaces = 256;

struct Pair {
  std::uint32_t value = 0;
  std::uint32_t count = 0;
};

struct Row {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::array<std::uint32_t, kColumns> counters{};

  std::uint32_t add(std::uint32_t value) {
    std::uint32_t& counter = counters[(a * value + b) % kColumns];
    if (counter != UINT32_MAX) ++counter;
    return counter;
  }
};

struct Sketch {
  std::array<Row, kRows> rows{{{0x9e3779b1}, {0x85ebca77}, {0xc2b2ae3d}}};
  std::array<Pair, kPlaces> list;
  std::vector<std::uint32_t> unread;  // the next word is the last
  std::uint32_t packets = 0;

  void add(std::uint32_t value) {
    ++packets;
    Pair carried{value, UINT32_MAX};
    for (Row& row : rows) carried.count = std::min(carried.count, row.add(value));
    for (Pair& held : list) {
      const bool ends = held.count == 0 || held.value == value;
      if (ends || carried.count > held.count) std::swap(held, carried);
      if (ends) return;
    }
  }

  void start_read_out() {
    unread.clear();
    for (const Pair& pair : std::exchange(list, {})) {
      unread.insert(unread.end(), {pair.count, pair.value});
    }
  }
};

class Cms final : public Ikernel {
 public:
  using Ikernel::Ikernel;

  void from_net(Packet& packet) override {
    packet.payload.resize(kValueAt + 4);
    std::uint32_t value = 0;
    for (std::size_t i = kValueAt; i < kValueAt + 4; ++i) value = value << 8 | packet.payload[i];
    sketches_[packet.owner].add(value);
    shell.raise("drops.counted");
  }

  std::optional<std::uint32_t> read(unsigned owner, std::uint32_t address) override {
    Sketch& sketch = sketches_[owner];
    if (address == kK) return kPlaces;
    if (address == kPackets) return sketch.packets;
    if (address != kNext || sketch.unread.empty()) return std::nullopt;
    const std::uint32_t word = sketch.unread.back();
    sketch.unread.pop_back();
    return word;
  }

  bool write(unsigned owner, std::uint32_t address, std::uint32_t value) override {
    Sketch& sketch = sketches_[owner];
    if (address == kReadOut) {
      sketch.start_read_out();
      return true;
    }
    if (address < kA0 || address > kB2) return false;
    Row& row = sketch.rows[(address - kA0) / 2];
    ((address - kA0) % 2 == 0 ? row.a : row.b) = value;
    return true;
  }

  void clear(unsigned owner) override { sketches_.erase(owner); }

 private:
  std::map<unsigned, Sketch> sketches_;
};

}  // namespace

std::unique_ptr<Ikernel> make(Shell& shell) {
  return std::make_unique<Cms>(shell);
}

}  // namespace nicasim::model
