#include "host/examples/verbs/peering.h"

#include <iostream>
#include <stdexcept>

namespace nicasim::examples {
namespace {

connect::Exchange exchange_named(const std::string& name) {
  if (name == "perftest") return connect::Exchange::kPerftest;
  if (name == "perftest-bare") return connect::Exchange::kPerftestBare;
  if (name == "infinity") return connect::Exchange::kInfinity;
  if (name == "rdma_cm") return connect::Exchange::kRdmaCm;
  throw std::invalid_argument("there is no exchange '" + name + "'; try --help");
}

}  // namespace

std::vector<Option> Peering::with(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"peer,c", &peer_, "the server's name, address or GID; without it, be the server"},
       {"port,p", &port_, "the TCP or rdma_cm port", 0, UINT16_MAX},
       {"exchange,e", &exchange_, "perftest, perftest-bare, infinity or rdma_cm"},
       {"device,d", &device_, "use only this RDMA device"},
       {"interface,I", &interface_, "use only this interface's GIDs"},
       {"timeout-ms", &timeout_ms_, "the longest wait, except for a first client"}});
  return options;
}

std::unique_ptr<connect::QueuePair> Peering::meet(connect::Options options,
                                                  const connect::Prepare& prepare) const {
  options.exchange = exchange_named(exchange_);
  options.device = device_;
  options.interface = interface_;
  options.timeout = timeout();
  const connect::Factory factory(options);
  if (!is_server()) return factory.connect(peer_, port_, prepare);
  const auto listener = factory.listen(port_);
  std::cout << "listening on " << listener->port() << std::endl;
  return listener->accept(prepare, connect::kForever);
}

}  // namespace nicasim::examples
