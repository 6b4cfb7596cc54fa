// Two connection managers, with commands from their programs and datagrams from a stranger.
#include "tests/fuzz/fuzz.h"
#include "tests/sim/cm/rig.h"

namespace nicasim::fuzz {
namespace {

using namespace cm::test;
using namespace std::chrono_literals;

// A step's kind is one of these, plus the host's number.
enum Kind : std::uint8_t { kCommand = 0, kDatagram = 2, kWait = 4, kToggleLoss = 6, kKinds = 8 };

// Past every retry at the longest timeout that a peer can ask for.
constexpr Time kForever = 24h * 10;

void execute(Program& program, Step& step) {
  const auto code = step.take<std::uint8_t>();
  const auto command = step.take<decltype(abi::CmRequest::command)>();
  program.next.option = step.take<decltype(abi::CmRequest::option)>();
  program.next.route = step.take<abi::CmRoute>();
  program.call(code, command);
}

void play(Network& network, std::vector<Step> steps) {
  std::array<Program, 2> programs{{{network, 0}, {network, 1}}};
  bool losing = false;
  for (Step& step : steps) {
    const int host = step.kind % 2;
    switch (step.kind % kKinds - host) {
      case kCommand:
        execute(programs[host], step);
        break;
      case kDatagram:
        if (!step.body.empty()) step.body.resize(cm::kMessageBytes);
        network.inject(host, host == 0 ? "192.0.2.2" : "192.0.2.1", step.body);
        break;
      case kWait:
        network.run(step.take<std::uint8_t>() * 100ms);
        break;
      default:
        network.lose = [lose = losing = !losing](const cm::Message&) { return lose; };
    }
    network.run();
  }
}

Step command(std::uint8_t host, std::uint8_t code, const auto& fields) {
  return {host, join(code, fields)};
}

// Host 0 listens and host 1 connects. Each numbers its identifiers from 1.
std::vector<Step> conversation(std::uint16_t port_space) {
  const rdma_ucm_create_id create{.uid = 1, .ps = port_space};
  rdma_ucm_bind bind{.id = 1};
  bind.addr_size = ip("0.0.0.0", kServicePort).store(&bind.addr);
  rdma_ucm_resolve_addr resolve{.id = 1};
  resolve.dst_size = ip("192.0.2.1", kServicePort).store(&resolve.dst_addr);
  rdma_ucm_join_mcast group{.uid = 3, .id = 1};
  group.addr_size = ip("224.0.0.9").store(&group.addr);
  return {command(0, RDMA_USER_CM_CMD_CREATE_ID, create),
          command(0, RDMA_USER_CM_CMD_BIND, bind),
          command(0, RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{1}),
          command(1, RDMA_USER_CM_CMD_CREATE_ID, create),
          command(1, RDMA_USER_CM_CMD_SET_OPTION, rdma_ucm_set_option{.id = 1, .optlen = 1}),
          command(1, RDMA_USER_CM_CMD_RESOLVE_ADDR, resolve),
          command(1, RDMA_USER_CM_CMD_JOIN_MCAST, group),
          command(1, RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{1}),
          command(1, RDMA_USER_CM_CMD_CONNECT, rdma_ucm_connect{offering(17), 1}),
          command(0, RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{}),
          command(0, RDMA_USER_CM_CMD_QUERY, rdma_ucm_query{.id = 2}),
          command(0, RDMA_USER_CM_CMD_INIT_QP_ATTR, rdma_ucm_init_qp_attr{0, 2, IBV_QPS_RTR}),
          command(0, RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{2, offering(18), 2}),
          command(1, RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{.id = 1}),
          command(1, RDMA_USER_CM_CMD_DISCONNECT, rdma_ucm_disconnect{1}),
          command(0, RDMA_USER_CM_CMD_DESTROY_ID, rdma_ucm_destroy_id{.id = 2}),
          {kWait, {50}}};
}

}  // namespace

void run(View input) {
  Network network;
  play(network, steps_of(input));
  network.run(kForever);
  for (const int host : {0, 1}) {
    for (const char* name : {"open_identifiers", "open_connections", "in_time_wait"}) {
      check(network.counter(host, name) == 0, "nothing is left once the programs have gone");
    }
  }
}

// Conversations, and each again up to its connect, followed by all its datagrams at both hosts.
std::vector<Buffer> seeds() {
  constexpr std::size_t kStepsToConnect = 9;
  std::vector<Buffer> scripts;
  for (const std::uint16_t port_space : {RDMA_PS_TCP, RDMA_PS_UDP}) {
    std::vector<Step> steps = conversation(port_space);
    scripts.push_back(script_of(steps));
    Network network;
    play(network, steps);
    steps.resize(kStepsToConnect);
    for (const cm::Message& message : network.sent) {
      steps.push_back({kDatagram, cm::encode(message)});
      steps.push_back({kDatagram + 1, cm::encode(message)});
    }
    scripts.push_back(script_of(steps));
  }
  return scripts;
}

}  // namespace nicasim::fuzz
