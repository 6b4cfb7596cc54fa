#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/program_options.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "driver/abi/environment.h"
#include "driver/card/catalog.h"
#include "driver/card/innova_card.h"
#include "driver/card/simulated_card.h"
#include "driver/manager/fpga_route.h"
#include "driver/manager/host_device.h"
#include "driver/manager/kernel_qps.h"
#include "driver/manager/listener.h"
#include "driver/manager/server.h"

namespace nicasim::manager {
namespace {

namespace po = boost::program_options;

constexpr const char* kVmPort = "/dev/virtio-ports/nica";

struct Options {
  std::string netdev = "eth0";
  std::string socket = abi::manager_socket_path();
  std::string card;
  std::optional<std::string> card_key;
  std::optional<std::string> innova;
  std::optional<std::string> vm_port;
  std::optional<std::string> group;
  bool add_route = false;
  int card_timeout = 60;
  int ready_fd = -1;
};

void log(std::string_view line) {
  std::cerr << fmt::format("nica-manager: {}\n", line);
}

// Gives nothing after printing the help.
std::optional<Options> parse(int argc, char** argv) {
  Options options;
  if (const char* card = std::getenv(abi::kCardSocketVariable)) options.card = card;

  po::options_description known("Options", 100);
  auto add = known.add_options();
  add("help,h", "show this text");
  add("netdev", po::value(&options.netdev)->value_name("NAME")->default_value(options.netdev),
      "the interface in front of the card");
  add("socket", po::value(&options.socket)->value_name("PATH")->default_value(options.socket),
      "where clients connect");
  add("group", po::value<std::string>()->value_name("NAME"), "let this group connect too");
  add("card", po::value(&options.card)->value_name("ADDRESS"),
      "the simulated card's socket: a path ($NICASIM_CARD_SOCKET), or HOST:PORT");
  add("card-key", po::value<std::string>()->value_name("FILE"), "the key for HOST:PORT");
  add("card-timeout",
      po::value(&options.card_timeout)->value_name("SECONDS")->default_value(options.card_timeout),
      "how long the card may take over one access");
  add("innova", po::value<std::string>()->value_name("FILE"),
      "drive a real card instead, through /dev/mst/*_fpga_rdma");
  add("vm-port", po::value<std::string>()->value_name("FILE"),
      fmt::format("in a VM, ask the host's manager instead, through this port ({})", kVmPort)
          .c_str());
  add("add-route", po::bool_switch(&options.add_route),
      "route the FPGA's address, as rings on a real NIC need");
  add("ready-fd", po::value(&options.ready_fd)->value_name("N"),
      "write a newline to this descriptor once clients can connect");

  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(known).positional({}).run(), given);
  po::notify(given);
  if (given.contains("help")) {
    std::cout
        << "Usage: nica-manager [OPTIONS]\n\nShares one card among the programs of a host.\n\n"
        << known;
    return std::nullopt;
  }
  if (given.contains("group")) options.group = given["group"].as<std::string>();
  if (given.contains("card-key")) options.card_key = given["card-key"].as<std::string>();
  if (given.contains("innova")) options.innova = given["innova"].as<std::string>();
  if (options.innova && (given.contains("card") || options.card_key)) {
    throw po::error("--innova cannot go with --card or --card-key");
  }
  if (given.contains("vm-port")) {
    if (options.innova || given.contains("card") || options.card_key) {
      throw po::error("--vm-port cannot go with --innova, --card or --card-key");
    }
    options.vm_port = given["vm-port"].as<std::string>();
  } else if (!options.innova && options.card.empty()) {
    if (::access(kVmPort, F_OK) < 0) {
      throw po::error("no card: run under nicasim, or give --card, --innova or --vm-port");
    }
    options.vm_port = kVmPort;
  }
  if (options.card_timeout <= 0) throw po::error("--card-timeout must be positive");
  return options;
}

// Each client takes a descriptor.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void announce_readiness(UniqueFd fd) {
  if (fd && ::write(fd.get(), "\n", 1) != 1) log("cannot write to --ready-fd");
}

// What stays the same whichever card there is.
class Host {
 public:
  explicit Host(const Options& options)
      : options_(options), netdev_(options.netdev), listener_(options.socket, options.group) {}

  // Before the card is enabled, so that a failure leaves it as it was.
  card::QpDirectory& use_real_nic() {
    if (options_.add_route) {
      route_.add();
    } else if (!route_.exists()) {
      log("rings need a route to the FPGA. Give --add-route, or run as root:\n" +
          route_.commands());
    }
    return kernel_qps_;
  }

  void share(card::Card& card, card::QpDirectory& qps, std::optional<int> card_socket) {
    if (card.register_map() == card::RegisterMap::kOriginal) {
      log("the card has NICA's original registers only, and cannot keep its users apart");
    }
    serve_clients(card, qps, {.card = card_socket});
    card.shut_down();
  }

  void share_as_guest(const std::string& port) {
    card::QpDirectory& qps = use_real_nic();
    HostDevice device(port, {.mac = netdev_.mac(), .address = netdev_.address()},
                      std::chrono::seconds(options_.card_timeout));
    serve_clients(device, qps, {.every_second = [&] { device.keep_alive(); }});
    device.shut_down();
  }

 private:
  void serve_clients(card::Device& device, card::QpDirectory& qps, ServerConfig config) {
    Manager manager(device, qps, netdev_, ::geteuid());
    config.listener = listener_.fd();
    config.log = log;
    config.on_ready = [this] { announce_readiness(UniqueFd(options_.ready_fd)); };
    serve(manager, config);
  }

  const Options& options_;
  const Netdev netdev_;
  const Listener listener_;
  FpgaRoute route_{netdev_};
  KernelQps kernel_qps_{netdev_};
};

void run(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);  // a closed log must not take the clients' ikernels with it
  raise_descriptor_limit();
  card::listed_ikernels();  // so that a bad catalog fails now, and not in a request

  Host host(options);
  if (options.vm_port) {
    host.share_as_guest(*options.vm_port);
  } else if (options.innova) {
    card::InnovaCard bus(*options.innova);
    card::QpDirectory& qps = host.use_real_nic();
    card::Card card(bus);
    bus.set_up_shell();  // only now is it known to hold NICA's image
    host.share(card, qps, std::nullopt);
  } else {
    card::SimulatedCard link(options.card, options.card_key,
                             std::chrono::seconds(options.card_timeout));
    card::QpDirectory& qps = link.has_queue_pairs() ? link : host.use_real_nic();
    card::Card card(link);
    host.share(card, qps, link.fd());
  }
}

}  // namespace
}  // namespace nicasim::manager

int main(int argc, char** argv) {
  using namespace nicasim::manager;
  try {
    if (const auto options = parse(argc, argv)) run(*options);
    return 0;
  } catch (const po::error& error) {
    log(error.what());
    return 2;
  } catch (const std::exception& error) {
    log(error.what());
    return 1;
  }
}
