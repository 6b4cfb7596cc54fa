#include "host/connect/tcp_exchange.h"

#include "host/connect/dialogue.h"
#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

// From a fresh TCP connection to a connected queue pair.
class Handshake {
 public:
  Handshake(Stream stream, Role role, const Options& options, const Devices& devices,
            Deadline deadline)
      : options_(options),
        deadline_(deadline),
        candidates_(devices.candidates()),
        port_(best_for(candidates_, stream.local_address())),
        dialogue_(options.exchange == Exchange::kInfinity
                      ? infinity_dialogue(std::move(stream))
                      : perftest_dialogue(std::move(stream), role, options)),
        mtu_(dialogue_->open(port_, options, deadline)) {}

  std::unique_ptr<QueuePair> ask(const Prepare& prepare) {
    auto qp = std::make_unique<QueuePair>(port_, options_);
    dialogue_->send_record({qp->endpoint(), prepare(*qp)}, deadline_);
    const Record theirs = dialogue_->receive_record(deadline_);
    if (theirs.endpoint.gid && kind_of(*theirs.endpoint.gid) != kind_of(port_.entry.gid)) {
      reject_gid(*theirs.endpoint.gid);
    }
    qp->set_peer_data(theirs.user_data);
    qp->connect_to(theirs.endpoint, mtu_);
    return start(std::move(qp));
  }

  // The server connects before it answers, so that the client may send at once.
  std::unique_ptr<QueuePair> answer(const Prepare& prepare) {
    const Record theirs = dialogue_->receive_record(deadline_);
    const std::optional<ibv_gid>& peer_gid = theirs.endpoint.gid;
    if (peer_gid) {
      const std::optional<Port> sibling = sibling_for(candidates_, port_, *peer_gid);
      if (!sibling) reject_gid(*peer_gid);
      port_ = *sibling;
    }
    auto qp = std::make_unique<QueuePair>(port_, options_);
    qp->set_peer_data(theirs.user_data);
    Record ours{qp->endpoint(), prepare(*qp)};
    // perftest does not negotiate the record's form: each end expects its own.
    ours.endpoint.gid = peer_gid ? std::optional(port_.entry.gid) : std::nullopt;
    qp->connect_to(theirs.endpoint, mtu_);
    dialogue_->send_record(ours, deadline_);
    return start(std::move(qp));
  }

 private:
  [[noreturn]] void reject_gid(const ibv_gid& peer) const {
    fail(EAFNOSUPPORT, "the peer's GID " + to_string(peer) + " cannot be reached from ours, " +
                           to_string(port_.entry.gid));
  }

  std::unique_ptr<QueuePair> start(std::unique_ptr<QueuePair> qp) {
    dialogue_->start(deadline_);
    qp->keep(std::move(dialogue_));
    return qp;
  }

  const Options& options_;
  Deadline deadline_;
  std::vector<Port> candidates_;
  Port port_;
  std::unique_ptr<Dialogue> dialogue_;
  ibv_mtu mtu_;
};

class TcpListener : public Listener {
 public:
  TcpListener(const SocketAddress& address, Options options, Devices devices)
      : options_(std::move(options)), devices_(std::move(devices)), socket_(address) {}

  std::uint16_t port() const override { return socket_.port(); }

  std::unique_ptr<QueuePair> accept(const Prepare& prepare, Timeout time_limit) override {
    Stream stream = socket_.accept(Deadline(time_limit));
    const Deadline deadline(options_.timeout);
    return Handshake(std::move(stream), Role::kServer, options_, devices_, deadline)
        .answer(prepare);
  }

 private:
  Options options_;
  Devices devices_;
  StreamListener socket_;
};

}  // namespace

std::unique_ptr<Listener> listen_with_tcp(const SocketAddress& address, const Options& options,
                                          const Devices& devices) {
  return std::make_unique<TcpListener>(address, options, devices);
}

std::unique_ptr<QueuePair> connect_with_tcp(std::span<const SocketAddress> addresses,
                                            const Options& options, const Devices& devices,
                                            const Prepare& prepare, Deadline deadline) {
  return Handshake(Stream::dial(addresses, deadline), Role::kClient, options, devices, deadline)
      .ask(prepare);
}

}  // namespace nicasim::connect
