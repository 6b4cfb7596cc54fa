// Answers UDP datagrams from the NIC. Once the socket is attached, the host has nothing to do.
#include <iostream>

#include "host/examples/attached_socket.h"
#include "hw/registers.h"

int main(int argc, char** argv) {
  using namespace nicasim;
  using namespace nicasim::examples;

  std::string interface = "eth0";
  std::uint32_t port = 1111;
  bool sockperf = false;
  const std::vector<Option> options{
      {"interface,I", &interface, "the interface in front of the card"},
      {"port,p", &port, "the UDP port", 1, UINT16_MAX},
      {"sockperf", &sockperf, "answer as a sockperf server does"},
  };
  const char* const summary = "Answers UDP datagrams from the NIC.";
  return run_program(argc, argv, summary, options, [&] {
    catch_stop_signals();
    const Owned<ikernel> echo = create_ikernel(interface, hw::echo::kDescription);
    check(ik_write(echo.get(), hw::echo::kSockperf, sockperf) == 0, "cannot set the mode");
    const UniqueFd socket = attach_socket(echo.get(), port);
    std::cout << "ready" << std::endl;
    wait_for_stop();
  });
}
