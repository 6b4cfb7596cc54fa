#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sim/config/flow.h"
#include "sim/core/counters.h"
#include "sim/core/scheduler.h"
#include "sim/models/hca/hca.h"
#include "sim/models/traffic/flow_data.h"

namespace nicasim::traffic {

// One host's end of a flow. All that it learns of the other end comes over the wire.
class FlowEnd {
 public:
  struct Events {
    std::function<void()> on_finish;  // only at the initiator
    std::function<void(const std::string&)> on_failure;
  };

  // The scheduler, the adapter and the flow must outlive it.
  FlowEnd(Scheduler& scheduler, hca::Hca& adapter, const Flow& flow, const std::string& host,
          Events events);
  FlowEnd(const FlowEnd&) = delete;

  const Flow& flow() const { return flow_; }
  // It is the initiator, and has more to post or to wait for.
  bool is_running() const { return initiates_ && !finished_; }
  // Posts no more, and finishes once what is under way has arrived.
  void stop();

  // Those of both ends have different names, and together describe the flow.
  Counters counters() const;
  std::string describe() const;

 private:
  std::uint32_t next_message_bytes() const;
  Time next_post_time() const;
  void post_requests();
  void post_receives();
  void complete(const ibv_wc& completion);
  void fail(const std::string& reason) const;

  Scheduler& scheduler_;
  const Flow& flow_;
  const Transfer& transfer_;
  bool is_source_;
  bool initiates_;
  Events events_;
  std::shared_ptr<FlowData> data_;
  std::unique_ptr<hca::BuiltinQp> qp_;
  std::unique_ptr<Alarm> post_alarm_;

  std::uint64_t posted_bytes_ = 0;
  std::uint64_t completed_bytes_ = 0;
  std::uint32_t outstanding_ = 0;
  Time last_completion_;
  bool stopped_ = false;
  bool finished_ = false;
};

}  // namespace nicasim::traffic
