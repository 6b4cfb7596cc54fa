// The least that a program needs to receive through a ring. It prints each payload as it came.
#include <iostream>

#include "host/examples/ikernel_registers.h"
#include "host/examples/message_ring.h"
#include "hw/registers.h"

int main(int argc, char** argv) {
  using namespace nicasim;
  using namespace nicasim::examples;
  constexpr std::uint32_t kRingSize = 1024;

  std::string interface = "eth0";
  std::uint32_t port = 1111;
  const std::vector<Option> options{
      {"interface,I", &interface, "the interface in front of the card"},
      {"port,p", &port, "the UDP port", 1, UINT16_MAX},
  };
  const char* const summary = "Prints the UDP payloads that arrive through a custom ring.";
  return run_program(argc, argv, summary, options, [&] {
    catch_stop_signals();
    const Owned<ikernel> passthrough = create_ikernel(interface, hw::passthrough::kDescription);
    MessageRing ring(passthrough.get(), kRingSize, hw::card::kRingMessageBytes);
    write_register(passthrough.get(), hw::passthrough::kRingId, ring.id());
    const UniqueFd socket = attach_socket(passthrough.get(), port);
    std::cout << "ready" << std::endl;

    const auto print = [](MessageRing::Message message) {
      std::cout.write(reinterpret_cast<const char*>(message.data()), std::ssize(message)).flush();
    };
    while (!stop_requested()) ring.receive(print);
    while (ring.receive(print)) {
    }
  });
}
