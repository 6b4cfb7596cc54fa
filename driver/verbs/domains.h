// Protection domains, and the parent domains that join one to a thread domain. Every verb here is
// safe in any thread, so a thread domain changes nothing.
#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <memory>

namespace nicasim::verbs {

// Counts the objects that only the driver knows to need this one.
class Needed {
 public:
  struct Release {
    void operator()(Needed* needed) const { --needed->users_; }
  };
  using Use = std::unique_ptr<Needed, Release>;

  Use use() {
    ++users_;
    return Use(this);
  }
  bool in_use() const { return users_ != 0; }

 private:
  std::atomic<int> users_ = 0;
};

struct ThreadDomain : ibv_td, Needed {};

// A parent domain has the handle of its protection domain.
struct Domain : ibv_pd, Needed {
  bool is_parent() const { return protection != nullptr; }

  Use protection;
  Use thread;
};

// Empty unless `pd` is a parent domain of `context`.
Needed::Use use_if_parent(ibv_context* context, ibv_pd* pd);

ibv_pd* allocate_pd(ibv_context* context);
ibv_pd* allocate_parent_domain(ibv_context* context, ibv_parent_domain_init_attr* attributes);
void free_domain(ibv_pd* pd);

ibv_td* allocate_thread_domain(ibv_context* context, ibv_td_init_attr* attributes);
void free_thread_domain(ibv_td* td);

}  // namespace nicasim::verbs
