#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <forward_list>
#include <functional>
#include <memory>
#include <span>

#include "host/connect/completion_queue.h"
#include "host/connect/devices.h"
#include "host/connect/options.h"
#include "host/connect/records.h"

struct rdma_cm_id;

namespace nicasim::connect {

inline constexpr unsigned kFullAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                                        IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

// A view of registered memory, valid as long as its queue pair.
struct Buffer {
  std::span<std::uint8_t> bytes;
  std::uint32_t lkey = 0;
  std::uint32_t rkey = 0;

  std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(bytes.data()); }
  ibv_sge sge() const;  // EMSGSIZE from 4 GiB, for which an SGE has no room
  UserData token() const { return encode_token({address(), bytes.size(), rkey}); }
};

// What perftest's bandwidth programs tell each other after a run. Their server prints it.
struct Report {
  std::uint64_t message_size = 0;
  std::uint64_t iterations = 0;
  double peak_mib_per_second = 0;
  double mean_mib_per_second = 0;
  double million_messages_per_second = 0;
};

ibv_ah_attr path_to(const Endpoint& peer, const Port& port);

// The connection over which a queue pair was set up.
class SideChannel {
 public:
  virtual ~SideChannel() = default;
  virtual Report finish(const Report& ours, Deadline deadline) = 0;
};

// A QP with its own protection domain, CQs and memory regions. It may outlive its factory.
class QueuePair {
 public:
  // Both leave the QP in INIT. With rdma_cm, `id` must outlive it: see keep().
  QueuePair(const Port& port, const Options& options);
  QueuePair(rdma_cm_id* id, const Options& options);
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  ibv_qp* get() const { return qp_.get(); }
  ibv_pd* pd() const { return pd_.get(); }
  CompletionQueue& sends() { return sends_; }
  CompletionQueue& receives() { return receives_; }

  // rdma_cm carries no length, so there it is padded with zeros.
  const UserData& peer_data() const { return peer_data_; }

  // Zeroed and page-aligned.
  Buffer allocate(std::size_t size, unsigned access = kFullAccess);
  Buffer register_memory(std::span<std::uint8_t> bytes, unsigned access = kFullAccess);

  // Builds an object that is destroyed after the QP and before its PD, even if connecting fails.
  template <typename T, typename... Arguments>
  T& own(Arguments&&... arguments) {
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    belongings_.push_front(object);
    return *object;
  }

  // Waits until the peer has finished too, so that neither end goes while the other still needs its
  // memory or its acknowledgements. Gives the peer's report, in an exchange that has one.
  Report finish(Timeout timeout, const Report& ours = {});

  // The steps of an exchange, for a QP made on a Port.
  const Endpoint& endpoint() const { return endpoint_; }
  void connect_to(const Endpoint& peer, ibv_mtu mtu);

  // The steps of any exchange.
  std::uint8_t reads_answered() const { return endpoint_.reads; }
  std::uint8_t reads_issued() const { return reads_issued_; }
  void set_peer_data(UserData data) { peer_data_ = std::move(data); }
  void keep(std::unique_ptr<SideChannel> channel) { side_channel_ = std::move(channel); }

 private:
  // Destroyed newest first, since one may stand on another.
  struct Belongings : std::forward_list<std::shared_ptr<void>> {
    ~Belongings() {
      while (!empty()) pop_front();
    }
  };

  struct DestroyQp {
    rdma_cm_id* id;
    void operator()(ibv_qp* qp) const;
  };

  QueuePair(ibv_context* context, Port port, rdma_cm_id* id, const Options& options);
  void modify(ibv_qp_attr attributes, int mask, const char* failure) const;

  // In reverse order of destruction.
  std::unique_ptr<SideChannel> side_channel_;
  Port port_;
  Owned<ibv_pd, ibv_dealloc_pd> pd_;
  CompletionQueue sends_;
  CompletionQueue receives_;
  Belongings belongings_;
  std::unique_ptr<ibv_qp, DestroyQp> qp_;

  Options options_;
  Endpoint endpoint_;
  std::uint8_t reads_issued_ = 0;
  UserData peer_data_;
};

// Called once for each connection, before the peer can send anything. It registers memory, posts
// receives, and returns the user data for the peer. A server can read peer_data() in it, and refuse
// the client by throwing.
using Prepare = std::function<UserData(QueuePair&)>;

}  // namespace nicasim::connect
