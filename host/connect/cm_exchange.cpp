#include "host/connect/cm_exchange.h"

#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sys/socket.h>

#include <algorithm>

#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

// Reasons in a REJ message.
constexpr int kNoListener = 8;
constexpr int kRefusedByProgram = 28;

// A copy of an event, so that the original can be acknowledged at once.
struct Event {
  rdma_cm_id* id;
  rdma_cm_event_type type;
  int status;
  UserData private_data;
  std::uint8_t reads_to_answer;
  std::uint8_t reads_to_issue;
};

[[noreturn]] void fail_on(const Event& event, const std::string& awaited) {
  const std::string prefix = "waiting for " + awaited + ": ";
  if (event.type != RDMA_CM_EVENT_REJECTED) {
    fail(event.status < 0 ? -event.status : ECONNABORTED, prefix + rdma_event_str(event.type));
  }
  if (event.status == kNoListener) fail(ECONNREFUSED, prefix + "nothing listens there");
  if (event.status == kRefusedByProgram) fail(ECONNREFUSED, prefix + "the peer's program refused");
  fail(ECONNREFUSED, prefix + "rejected for reason " + std::to_string(event.status));
}

// An rdma_cm id on an event channel of its own.
class CmId {
 public:
  CmId() : channel_(open_channel()) {
    rdma_cm_id* id = nullptr;
    check(rdma_create_id(channel_.get(), &id, nullptr, RDMA_PS_TCP) == 0,
          "cannot create an rdma_cm id");
    id_.reset(id);
  }

  // Takes over the id that came with a connection request.
  explicit CmId(rdma_cm_id* request) : id_(request) {
    channel_ = open_channel();
    check(rdma_migrate_id(request, channel_.get()) == 0, "cannot move an rdma_cm id");
  }

  rdma_cm_id* get() const { return id_.get(); }

  template <typename Value>
  bool set_option(int name, Value value) {
    return rdma_set_option(get(), RDMA_OPTION_ID, name, &value, sizeof value) == 0;
  }

  Event expect(rdma_cm_event_type type, const std::string& awaited, Deadline deadline) {
    rdma_cm_event* raw = nullptr;
    for (;;) {
      deadline.wait(channel_->fd, POLLIN, awaited);
      if (rdma_get_cm_event(channel_.get(), &raw) != 0) {
        check(errno == EAGAIN || errno == EINTR, "cannot read an rdma_cm event");
        continue;
      }
      const Owned<rdma_cm_event, rdma_ack_cm_event> original(raw);
      if (raw->event == RDMA_CM_EVENT_ADDR_CHANGE) continue;  // advice only
      const rdma_conn_param& peer = raw->param.conn;
      Event event{
          raw->id, raw->event, raw->status, {}, peer.responder_resources, peer.initiator_depth};
      if (event.type != type) fail_on(event, awaited);
      if (peer.private_data != nullptr) {
        event.private_data.assign(static_cast<const char*>(peer.private_data),
                                  peer.private_data_len);
      }
      return event;
    }
  }

 private:
  using Channel = Owned<rdma_event_channel, rdma_destroy_event_channel>;

  static Channel open_channel() {
    Channel channel(rdma_create_event_channel());
    check(channel != nullptr, "cannot open rdma_cm");
    make_nonblocking(channel->fd);
    return channel;
  }

  Channel channel_;
  Owned<rdma_cm_id, rdma_destroy_id> id_;
};

// Disconnecting stops both queue pairs at once, so it is left to the client.
class CmConnection : public SideChannel {
 public:
  CmConnection(CmId&& id, bool is_client) : id_(std::move(id)), is_client_(is_client) {}

  Report finish(const Report& /*ours*/, Deadline deadline) override {
    if (is_client_) rdma_disconnect(id_.get());  // fails if the server has gone: the event says so
    id_.expect(RDMA_CM_EVENT_DISCONNECTED, "the peer to finish", deadline);
    if (!is_client_) rdma_disconnect(id_.get());
    return {};
  }

 private:
  CmId id_;
  bool is_client_;
};

std::unique_ptr<QueuePair> create_queue_pair(CmId& id, const Options& options) {
  // Kernels before 5.1 lack the option, and derive the timeout from the route.
  id.set_option(RDMA_OPTION_ID_ACK_TIMEOUT, options.ack_timeout);
  return std::make_unique<QueuePair>(id.get(), options);
}

rdma_conn_param parameters_of(const QueuePair& qp, const UserData& user_data,
                              const Options& options) {
  return {.private_data = user_data.data(),
          .private_data_len = static_cast<std::uint8_t>(user_data.size()),
          .responder_resources = qp.reads_answered(),
          .initiator_depth = qp.reads_issued(),
          .retry_count = options.retries,
          .rnr_retry_count = options.rnr_retries};
}

CmId find_route(SocketAddress address, Deadline deadline) {
  const std::string route = "a route to " + address.to_string();
  const auto require = [&](int status) {
    if (const int error = errno; status != 0) fail(error, "cannot find " + route);
  };
  const int time_limit = std::max(deadline.milliseconds_left(), 1);
  CmId id;
  require(rdma_resolve_addr(id.get(), nullptr, address.get(), time_limit));
  id.expect(RDMA_CM_EVENT_ADDR_RESOLVED, route, deadline);
  require(rdma_resolve_route(id.get(), time_limit));
  id.expect(RDMA_CM_EVENT_ROUTE_RESOLVED, route, deadline);
  return id;
}

class CmListener : public Listener {
 public:
  CmListener(SocketAddress address, Options options) : options_(std::move(options)) {
    // Without this, the system's default decides whether IPv4 clients reach the IPv6 wildcard.
    if (address.family() == AF_INET6) id_.set_option(RDMA_OPTION_ID_AFONLY, 0);
    if (rdma_bind_addr(id_.get(), address.get()) != 0 || rdma_listen(id_.get(), SOMAXCONN) != 0) {
      const int error = errno;
      fail(error, "cannot listen with rdma_cm on " + address.to_string());
    }
  }

  std::uint16_t port() const override { return ntohs(rdma_get_src_port(id_.get())); }

  std::unique_ptr<QueuePair> accept(const Prepare& prepare, Timeout time_limit) override {
    const Event request =
        id_.expect(RDMA_CM_EVENT_CONNECT_REQUEST, "a client", Deadline(time_limit));
    const Deadline deadline(options_.timeout);
    CmId id(request.id);
    std::unique_ptr<QueuePair> qp;
    try {
      qp = answer(id, request, prepare);
    } catch (...) {
      rdma_reject(id.get(), nullptr, 0);
      throw;
    }
    id.expect(RDMA_CM_EVENT_ESTABLISHED, "the client to confirm", deadline);
    qp->keep(std::make_unique<CmConnection>(std::move(id), false));
    return qp;
  }

 private:
  std::unique_ptr<QueuePair> answer(CmId& id, const Event& request, const Prepare& prepare) const {
    auto qp = create_queue_pair(id, options_);
    qp->set_peer_data(request.private_data);
    const UserData user_data = prepare(*qp);
    check_fits(user_data, kCmMaxServerData, "an rdma_cm reply");
    rdma_conn_param ours = parameters_of(*qp, user_data, options_);
    ours.responder_resources = std::min(ours.responder_resources, request.reads_to_answer);
    ours.initiator_depth = std::min(ours.initiator_depth, request.reads_to_issue);
    check(rdma_accept(id.get(), &ours) == 0, "cannot accept with rdma_cm");
    return qp;
  }

  Options options_;
  CmId id_;
};

}  // namespace

std::unique_ptr<Listener> listen_with_cm(const SocketAddress& address, const Options& options) {
  return std::make_unique<CmListener>(address, options);
}

std::unique_ptr<QueuePair> connect_with_cm(std::span<const SocketAddress> addresses,
                                           const Options& options, const Prepare& prepare,
                                           Deadline deadline) {
  CmId id = first_to_succeed(addresses, deadline, find_route);
  auto qp = create_queue_pair(id, options);
  const UserData user_data = prepare(*qp);
  check_fits(user_data, kCmMaxClientData, "an rdma_cm request");
  rdma_conn_param ours = parameters_of(*qp, user_data, options);
  check(rdma_connect(id.get(), &ours) == 0, "cannot connect with rdma_cm");
  const std::string server = SocketAddress(*rdma_get_peer_addr(id.get())).to_string();
  qp->set_peer_data(id.expect(RDMA_CM_EVENT_ESTABLISHED, server, deadline).private_data);
  qp->keep(std::make_unique<CmConnection>(std::move(id), true));
  return qp;
}

}  // namespace nicasim::connect
