#include <chrono>
#include <iostream>
#include <random>
#include <thread>

#include "host/examples/attached_socket.h"
#include "host/examples/ikernel_registers.h"
#include "hw/registers.h"

namespace nicasim::examples {
namespace {

namespace reg = hw::cms;

constexpr std::chrono::milliseconds kCheckInterval{20};

struct Settings {
  std::string interface = "eth0";
  std::uint32_t port = 1111;
  std::uint32_t count = 0;
  std::uint32_t top = 10;
  std::uint32_t seed = 0;
};

struct Entry {
  std::uint32_t value;
  std::uint32_t count;
};

// Odd multipliers, because an even one would never see a value's highest bit.
void choose_hash_functions(ikernel* sketch, std::uint32_t seed) {
  std::mt19937 random(seed != 0 ? seed : std::random_device()());
  for (std::uint32_t address = reg::kA0; address <= reg::kB2; ++address) {
    write_register(sketch, address, random() | 1);
  }
}

// The least frequent comes first.
std::vector<Entry> read_list(ikernel* sketch) {
  write_register(sketch, reg::kReadOut, 0);
  std::vector<Entry> list(read_register(sketch, reg::kK));
  for (Entry& entry : list)
    entry = {read_register(sketch, reg::kNext), read_register(sketch, reg::kNext)};
  std::erase_if(list, [](const Entry& entry) { return entry.count == 0; });
  return list;
}

void serve(const Settings& settings) {
  catch_stop_signals();
  const Owned<ikernel> sketch = create_ikernel(settings.interface, reg::kDescription);
  choose_hash_functions(sketch.get(), settings.seed);
  const UniqueFd socket = attach_socket(sketch.get(), settings.port);
  std::cout << "ready" << std::endl;

  if (settings.count == 0) wait_for_stop();
  while (!stop_requested() && read_register(sketch.get(), reg::kPackets) < settings.count) {
    std::this_thread::sleep_for(kCheckInterval);
  }

  publish({{"packets", read_register(sketch.get(), reg::kPackets)}}, "");
  std::vector<Entry> list = read_list(sketch.get());
  for (std::uint32_t shown = 0; shown < settings.top && !list.empty(); ++shown, list.pop_back()) {
    publish({{"value", list.back().value}, {"count", list.back().count}}, "");
  }
}

}  // namespace
}  // namespace nicasim::examples

int main(int argc, char** argv) {
  using namespace nicasim::examples;
  Settings settings;
  const std::vector<Option> options{
      {"interface,I", &settings.interface, "the interface in front of the card"},
      {"port,p", &settings.port, "the UDP port", 1, UINT16_MAX},
      {"count", &settings.count, "end after this many datagrams; with 0, on SIGINT or SIGTERM"},
      {"top", &settings.top, "how many values to print"},
      {"seed", &settings.seed, "of the hash functions; 0 for a random one"},
  };
  const char* const summary =
      "Counts the values that arrive at a UDP port on the NIC, and prints the most frequent.";
  return run_program(argc, argv, summary, options, [&] { serve(settings); });
}
