#include "sim/systemc/systemc_scheduler.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/poll.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/core/system_error.h"
#include "sim/core/timekeeper.h"
#include "sim/systemc/systemc_kernel.h"

namespace nicasim {
namespace {

using namespace std::chrono_literals;
using WallClock = std::chrono::steady_clock;

// How often busy hardware is interrupted to look at descriptors, and at overdue timeouts.
constexpr auto kPollInterval = 50us;
constexpr auto kTimeoutScanInterval = 5ms;
// How long the timekeeper is left alone between checks, while time stands.
constexpr auto kHoldInterval = 20us;

// Waking a sleeper costs tens of microseconds, so a program that answers promptly is watched for.
constexpr auto kLongestSpin = 100us;

// Models run this far ahead of the SystemC kernel, whose every turn costs 400 instructions.
constexpr Time kQuantum = 1us;

// Leaves room within the range of Time for timeouts that are still to come.
constexpr std::chrono::days kLongestRun{100};

// Shared, so that a callback survives the destruction of its owner while it runs.
using SharedCallback = std::shared_ptr<const Scheduler::Callback>;

}  // namespace

class SystemcScheduler::Impl {
 public:
  class QueuedAlarm;
  class EpollWatch;
  // By time, then by precedence or else by order of setting.
  using Queue = std::map<std::pair<Time, std::uint64_t>, QueuedAlarm*>;

  Impl(Pacing pacing, Timekeeper* keeper) : pacing_(pacing), keeper_(keeper) {}

  Time now() const { return now_; }
  bool quiet() const { return alarms_.empty(); }
  Time next_work() const { return quiet() ? Time::max() : alarms_.begin()->first.first; }
  Time time_slept() const { return slept_; }
  void follow_wall_clock();
  bool run_until(const std::function<bool()>& done);

  std::function<PacketsInFlight()> census = [] { return PacketsInFlight(); };

 private:
  std::optional<Time> step(const std::function<bool()>& done);
  QueuedAlarm* next_alarm() const;
  bool must_hold_before(const QueuedAlarm* alarm) const;
  void hold();
  Time sleep(const QueuedAlarm* timeout);
  void look_outside_if_due();
  void release_overdue_timeouts(WallClock::time_point wall);
  void spin_then_poll(WallClock::time_point start, std::optional<WallClock::time_point> deadline);
  void poll(std::optional<WallClock::duration> patience);
  void run_ready_watch();

  Pacing pacing_;
  Timekeeper* keeper_;
  Time now_{0};
  Time slept_{0};
  std::optional<WallClock::time_point> wall_at_zero_;  // while the time follows the wall clock
  std::uint64_t serial_ = std::uint64_t{1} << 32;      // after every precedence
  Queue alarms_;
  Queue timeouts_;

  UniqueFd epoll_ = checked_fd(::epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll set");
  std::unordered_map<std::uint64_t, SharedCallback> watches_;
  std::vector<std::uint64_t> ready_watches_;
  bool last_wait_was_short_ = false;
  WallClock::time_point next_poll_;
  WallClock::time_point next_timeout_scan_;
};

class SystemcScheduler::Impl::QueuedAlarm final : public Alarm {
 public:
  QueuedAlarm(Impl& owner, Callback callback)
      : owner_(owner), callback_(std::make_shared<Callback>(std::move(callback))) {}

  // Without `awaited` it never fires early.
  QueuedAlarm(Impl& owner, Callback callback, Awaited awaited)
      : QueuedAlarm(owner, std::move(callback)) {
    paced_ = owner.pacing_ != Pacing::kNone;
    awaited_ = std::move(awaited);
  }

  QueuedAlarm(Impl& owner, std::uint32_t precedence, Callback callback)
      : QueuedAlarm(owner, std::move(callback)) {
    precedence_ = precedence;
  }

  ~QueuedAlarm() override { dequeue(); }

  void set(Time when) override {
    when = std::max(when, owner_.now_);
    if (paced_) {
      wall_deadline_ =
          WallClock::now() + std::chrono::ceil<WallClock::duration>(when - owner_.now_);
    }
    enqueue(paced_ ? owner_.timeouts_ : owner_.alarms_, when);
  }

  void cancel() override { dequeue(); }
  bool pending() const override { return queue_ != nullptr; }

  Time when() const { return position_->first.first; }
  bool waits_for_wall() const { return queue_ == &owner_.timeouts_; }
  WallClock::time_point wall_deadline() const { return wall_deadline_; }
  const Awaited& awaited() const { return awaited_; }

  // Ends a timeout's wait for the wall clock.
  void release_at(Time when) { enqueue(owner_.alarms_, when); }

  void fire() {
    dequeue();
    const SharedCallback callback = callback_;
    (*callback)();
  }

 private:
  void enqueue(Queue& queue, Time when) {
    dequeue();
    const Queue::key_type key{when, precedence_ ? *precedence_ : owner_.serial_++};
    if (spare_node_) {
      spare_node_.key() = key;
      position_ = queue.insert(std::move(spare_node_)).position;
    } else {
      position_ = queue.emplace(key, this).first;
    }
    queue_ = &queue;
  }

  void dequeue() {
    if (queue_ != nullptr) spare_node_ = std::exchange(queue_, nullptr)->extract(position_);
  }

  Impl& owner_;
  SharedCallback callback_;
  std::optional<std::uint32_t> precedence_;
  bool paced_ = false;
  Awaited awaited_;
  WallClock::time_point wall_deadline_;
  Queue* queue_ = nullptr;
  Queue::iterator position_;
  Queue::node_type spare_node_;  // saves an allocation per setting
};

class SystemcScheduler::Impl::EpollWatch final : public Watch {
 public:
  EpollWatch(Impl& owner, int fd, Callback callback)
      : owner_(owner), fd_(fd), id_(owner.serial_++) {
    epoll_event event{.events = EPOLLIN, .data = {.u64 = id_}};
    checked(::epoll_ctl(owner.epoll_.get(), EPOLL_CTL_ADD, fd, &event),
            "cannot watch a descriptor");
    owner.watches_.emplace(id_, std::make_shared<Callback>(std::move(callback)));
  }

  ~EpollWatch() override {
    ::epoll_ctl(owner_.epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
    owner_.watches_.erase(id_);
  }

 private:
  Impl& owner_;
  int fd_;
  std::uint64_t id_;
};

bool SystemcScheduler::Impl::run_until(const std::function<bool()>& done) {
  bool finished = false;
  const std::function<bool()> remember_done = [&] { return finished = done(); };
  run_in_systemc([&]() -> std::optional<Time> {
    const Time start = now_;
    while (!finished && now_ - start < kQuantum) {
      const std::optional<Time> delay = step(remember_done);
      if (!delay) break;
      now_ += *delay;
    }
    return now_ > start ? std::optional(now_ - start) : std::nullopt;
  });
  return finished;
}

// Does all that happens at the present time, and returns how far the time moves on.
std::optional<Time> SystemcScheduler::Impl::step(const std::function<bool()>& done) {
  bool waited = false;
  while (!done()) {
    if (!ready_watches_.empty()) {
      run_ready_watch();
      continue;
    }
    QueuedAlarm* const alarm = next_alarm();
    if (alarm == nullptr && watches_.empty()) break;
    if (must_hold_before(alarm)) {
      hold();
    } else if (alarm == nullptr ||
               (alarm->waits_for_wall() && alarm->wall_deadline() > WallClock::now())) {
      if (const Time passed = sleep(alarm); passed > Time{0}) return passed;
    } else if (alarm->waits_for_wall()) {
      alarm->release_at(alarm->when());
      waited = true;
    } else if (alarm->when() > now_) {
      if (keeper_ != nullptr) keeper_->time_passed(alarm->when() - now_, waited);
      return alarm->when() - now_;
    } else {
      alarm->fire();
      look_outside_if_due();
    }
  }
  return std::nullopt;
}

SystemcScheduler::Impl::QueuedAlarm* SystemcScheduler::Impl::next_alarm() const {
  if (timeouts_.empty()) return alarms_.empty() ? nullptr : alarms_.begin()->second;
  if (alarms_.empty() || timeouts_.begin()->first.first < alarms_.begin()->first.first) {
    return timeouts_.begin()->second;
  }
  return alarms_.begin()->second;
}

bool SystemcScheduler::Impl::must_hold_before(const QueuedAlarm* alarm) const {
  return keeper_ != nullptr && keeper_->awaits_reaction() &&
         (alarm == nullptr || alarm->when() > now_);
}

// Polls after the last check too, since a reaction may have left a message.
void SystemcScheduler::Impl::hold() {
  keeper_->check_reactions();
  poll(keeper_->awaits_reaction() ? kHoldInterval : 0s);
}

void SystemcScheduler::Impl::follow_wall_clock() {
  if (pacing_ == Pacing::kNone || wall_at_zero_) return;
  wall_at_zero_ = WallClock::now() - std::chrono::ceil<WallClock::duration>(now_);
}

// Waits for a descriptor, or for the timeout if there is one. Returns the simulated time it took.
Time SystemcScheduler::Impl::sleep(const QueuedAlarm* timeout) {
  const auto start = WallClock::now();
  const bool tells_keeper = keeper_ != nullptr && quiet();
  if (tells_keeper) keeper_->fell_quiet();
  spin_then_poll(start,
                 timeout != nullptr ? std::optional(timeout->wall_deadline()) : std::nullopt);
  if (tells_keeper) keeper_->woke_up();
  if (pacing_ != Pacing::kRealTime && !wall_at_zero_) return Time{0};

  const auto reached =
      wall_at_zero_ ? *wall_at_zero_ + std::chrono::ceil<WallClock::duration>(now_) : start;
  const auto wall = std::max(WallClock::now() - reached, WallClock::duration{0});
  if (wall > kLongestRun - std::chrono::ceil<WallClock::duration>(now_)) {
    throw std::runtime_error("simulated time ends after 100 days");
  }
  const Time passed = timeout != nullptr ? std::min<Time>(wall, timeout->when() - now_) : wall;
  slept_ += passed;
  return passed;
}

void SystemcScheduler::Impl::look_outside_if_due() {
  if (watches_.empty() && timeouts_.empty()) return;
  const auto wall = WallClock::now();
  if (wall >= next_timeout_scan_ && !quiet() && keeper_ == nullptr) release_overdue_timeouts(wall);
  if (wall >= next_poll_) poll(0s);
}

void SystemcScheduler::Impl::release_overdue_timeouts(WallClock::time_point wall) {
  next_timeout_scan_ = wall + kTimeoutScanInterval;
  std::optional<PacketsInFlight> in_flight;
  for (auto entry = timeouts_.begin(); entry != timeouts_.end();) {
    QueuedAlarm* const timeout = (entry++)->second;
    if (timeout->wall_deadline() > wall || !timeout->awaited()) continue;
    if (const std::optional<Conversation> conversation = timeout->awaited()()) {
      if (!in_flight) in_flight = census();
      if (in_flight->has_any_of(*conversation)) continue;
    }
    timeout->release_at(now_);
  }
}

void SystemcScheduler::Impl::spin_then_poll(WallClock::time_point start,
                                            std::optional<WallClock::time_point> deadline) {
  const auto spin_end =
      std::min(start + kLongestSpin, deadline.value_or(WallClock::time_point::max()));
  auto wall = start;
  for (; last_wait_was_short_ && wall < spin_end; wall = WallClock::now()) {
    poll(0s);
    if (!ready_watches_.empty()) return;
    ::sched_yield();
  }
  poll(deadline ? std::optional(*deadline - wall) : std::nullopt);
  last_wait_was_short_ = WallClock::now() - start < kLongestSpin;
}

// Notes which descriptors are ready, waiting for one as long as `patience`, or for ever.
void SystemcScheduler::Impl::poll(std::optional<WallClock::duration> patience) {
  if (patience > 0s) {
    // epoll_wait counts in milliseconds, which is too coarse for a retry timer.
    const timespec limit{.tv_sec = *patience / 1s, .tv_nsec = *patience % 1s / 1ns};
    pollfd any{.fd = epoll_.get(), .events = POLLIN};
    if (::ppoll(&any, 1, &limit, nullptr) == 0) return;
  }
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), patience ? 0 : -1);
  if (count < 0 && errno != EINTR) throw_errno("cannot wait for descriptors");
  for (int i = count - 1; i >= 0; --i) ready_watches_.push_back(+events[i].data.u64);
  next_poll_ = WallClock::now() + kPollInterval;
}

void SystemcScheduler::Impl::run_ready_watch() {
  const auto found = watches_.find(ready_watches_.back());
  ready_watches_.pop_back();
  if (found == watches_.end()) return;
  const SharedCallback callback = found->second;
  (*callback)();
}

SystemcScheduler::SystemcScheduler(Pacing pacing, Timekeeper* keeper)
    : impl_(std::make_unique<Impl>(pacing, keeper)) {}

SystemcScheduler::~SystemcScheduler() = default;

Time SystemcScheduler::now() const {
  return impl_->now();
}

std::unique_ptr<Alarm> SystemcScheduler::make_alarm(Callback callback) {
  return std::make_unique<Impl::QueuedAlarm>(*impl_, std::move(callback));
}

std::unique_ptr<Alarm> SystemcScheduler::make_timer(Callback callback) {
  return std::make_unique<Impl::QueuedAlarm>(*impl_, std::move(callback), Awaited());
}

std::unique_ptr<Alarm> SystemcScheduler::make_timeout(Callback callback, Awaited awaited) {
  if (!awaited) awaited = [] { return std::nullopt; };
  return std::make_unique<Impl::QueuedAlarm>(*impl_, std::move(callback), std::move(awaited));
}

void SystemcScheduler::find_packets_with(std::function<PacketsInFlight()> census) {
  impl_->census = std::move(census);
}

std::unique_ptr<Alarm> SystemcScheduler::make_leading_alarm(std::uint32_t precedence,
                                                            Callback callback) {
  return std::make_unique<Impl::QueuedAlarm>(*impl_, precedence, std::move(callback));
}

void SystemcScheduler::follow_wall_clock() {
  impl_->follow_wall_clock();
}

std::unique_ptr<Watch> SystemcScheduler::watch(int fd, Callback callback) {
  return std::make_unique<Impl::EpollWatch>(*impl_, fd, std::move(callback));
}

bool SystemcScheduler::run_until(const std::function<bool()>& done) {
  return impl_->run_until(done);
}

void SystemcScheduler::run_until_quiet() {
  run_until([this] { return quiet(); });
}

Time SystemcScheduler::next_work() const {
  return impl_->next_work();
}

Time SystemcScheduler::time_slept() const {
  return impl_->time_slept();
}

bool SystemcScheduler::quiet() const {
  return impl_->quiet();
}

}  // namespace nicasim
