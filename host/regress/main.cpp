// The driver regression suite, for any RDMA device. See docs/regress.md.
#include <gtest/gtest.h>

#include <fstream>
#include <iostream>

#include "host/examples/program.h"
#include "host/regress/agent.h"
#include "host/regress/comparison.h"
#include "host/regress/target.h"

namespace nicasim::regress {
namespace {

struct Settings {
  std::string device;
  std::string interface;
  std::string peer;
  std::uint32_t port = 18600;
  bool serve = false;
  std::string filter = "*";
  bool list = false;
  std::string junit;
  std::uint32_t timeout_ms = 60'000;
  std::string compare;
  std::string against;

  connect::Options options() const {
    return {.device = device, .interface = interface, .timeout = connect::Timeout(timeout_ms)};
  }
};

void compare(const Settings& settings) {
  if (settings.compare.empty() || settings.against.empty()) {
    throw std::invalid_argument("--compare and --against go together");
  }
  const std::vector<std::string> lines = differences(settings.compare, settings.against);
  for (const std::string& line : lines) std::cout << line << '\n';
  if (!lines.empty()) throw std::runtime_error("the results differ");
}

void serve(const Settings& settings) {
  connect::Devices(settings.options()).candidates();  // a bad device is reported before any wait
  connect::StreamListener listener = connect::on_every_address(
      settings.port, [](const auto& address) { return connect::StreamListener(address); });
  std::cout << "listening on " << listener.port() << std::endl;
  Agent(listener.accept(connect::Deadline(connect::kForever)), settings.options()).serve();
}

void run_cases(const Settings& settings) {
  GTEST_FLAG_SET(filter, settings.filter);
  GTEST_FLAG_SET(list_tests, settings.list);
  if (!settings.junit.empty()) {
    examples::check(std::ofstream(settings.junit).is_open(), "cannot write " + settings.junit);
    GTEST_FLAG_SET(output, "xml:" + settings.junit);
  }
  testing::InitGoogleTest();

  std::optional<Target> target;
  if (!settings.list) {
    const connect::Port& port =
        target.emplace(settings.options(), settings.peer, settings.port).port();
    std::cout << "Testing " << port.name() << ", GID " << connect::to_string(port.entry.gid)
              << ", against " << connect::to_string(target->peer_device().gid) << std::endl;
  }
  if (RUN_ALL_TESTS() != 0) throw std::runtime_error("some cases failed");
  if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    throw std::runtime_error("no case matches " + settings.filter);
  }
}

}  // namespace
}  // namespace nicasim::regress

int main(int argc, char** argv) {
  using namespace nicasim::regress;
  Settings settings;
  const std::vector<nicasim::examples::Option> options{
      {"device,d", &settings.device, "the RDMA device; by default the one that reaches the peer"},
      {"interface,I", &settings.interface, "use only this interface's GIDs"},
      {"peer", &settings.peer, "a host that runs --serve; without it, both ends are here"},
      {"serve", &settings.serve, "be the other end for one run"},
      {"port,p", &settings.port, "the TCP port of --serve", 0, UINT16_MAX},
      {"filter", &settings.filter, "the cases to run, as in 'Rc.*:Ud.*' or '-Ring.*'"},
      {"list", &settings.list, "name the cases"},
      {"junit", &settings.junit, "write the results to this file, as JUnit XML"},
      {"timeout-ms", &settings.timeout_ms, "the longest wait for any one event", 1},
      {"compare", &settings.compare, "list how this file of results differs..."},
      {"against", &settings.against, "...from this one"},
  };
  const char* const summary =
      "Tests verbs, rdma_cm, the manager and custom rings on any RDMA device.";
  return nicasim::examples::run_program(argc, argv, summary, options, [&] {
    if (!settings.compare.empty() || !settings.against.empty()) {
      compare(settings);
    } else if (settings.serve) {
      serve(settings);
    } else {
      run_cases(settings);
    }
  });
}
