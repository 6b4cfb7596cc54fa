// nica-manager: shares one card among the programs of a host.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/program_options.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "driver/abi/environment.h"
#include "driver/manager/listener.h"
#include "driver/manager/server.h"
#include "driver/manager/simulated_card.h"

namespace nicasim::manager {
namespace {

namespace po = boost::program_options;

struct Options {
  std::string netdev = "eth0";
  std::string socket = abi::manager_socket_path();
  std::string card;
  std::optional<std::string> group;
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

  po::options_description known("Usage: nica-manager [OPTIONS]");
  auto add = known.add_options();
  add("help,h", "show this text");
  add("netdev", po::value(&options.netdev)->value_name("NAME")->default_value(options.netdev),
      "the interface in front of the card");
  add("socket", po::value(&options.socket)->value_name("PATH")->default_value(options.socket),
      "where clients connect");
  add("group", po::value<std::string>()->value_name("NAME"), "let this group connect too");
  add("card", po::value(&options.card)->value_name("PATH"),
      "the simulated card's socket ($NICASIM_CARD_SOCKET)");
  add("card-timeout",
      po::value(&options.card_timeout)->value_name("SECONDS")->default_value(options.card_timeout),
      "how long the card may take over one access");
  add("ready-fd", po::value(&options.ready_fd)->value_name("N"),
      "write a newline to this descriptor once clients can connect");

  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(known).positional({}).run(), given);
  po::notify(given);
  if (given.contains("help")) {
    std::cout << known;
    return std::nullopt;
  }
  if (given.contains("group")) options.group = given["group"].as<std::string>();
  if (options.card.empty()) throw po::error("no card: run under nicasim, or give --card");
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

void run(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);  // a closed log must not take the clients' ikernels with it
  raise_descriptor_limit();

  Netdev netdev(options.netdev);
  const Listener listener(options.socket, options.group);
  SimulatedCard link(options.card, std::chrono::seconds(options.card_timeout));
  Card card(link);
  Manager manager(card, link, std::move(netdev), ::geteuid());
  serve(manager, {.listener = listener.fd(), .card = link.fd(), .log = log, .on_ready = [&] {
                    announce_readiness(UniqueFd(options.ready_fd));
                  }});
  card.shut_down();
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
