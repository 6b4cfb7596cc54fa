#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <vector>

#include "host/guest/fault.h"
#include "host/guest/queues.h"

namespace nicasim::guest {

// What a guest wrote into a pointer field.
inline std::uint64_t guest_value(const void* field) {
  return reinterpret_cast<std::uintptr_t>(field);
}

// The host's copy of a guest's chain, up to the first request that cannot be translated.
template <typename Request>
class Chain {
 public:
  // translate(request, list) rewrites the copy of one request and appends its SGEs to `list`, or
  // throws. No more than `depth` requests are read: the queue could not take more.
  template <typename Translate>
  Chain(const PageTable& memory, Address first, std::size_t depth, Translate translate) {
    Address address = first;
    try {
      while (address != 0 && requests_.size() < depth) {
        auto request = memory.load<Request>(address);
        const std::size_t before = sges_.size();
        translate(request, sges_);
        request.num_sge = static_cast<int>(sges_.size() - before);
        requests_.push_back(request);
        origins_.push_back(address);
        address = guest_value(request.next);
      }
      if (address == 0) return;
      if (!has_loop(address)) fault(ENOMEM, "the chain is longer than the queue");
      requests_.clear();
      address = first;
      fault(ELOOP, "the chain is circular");
    } catch (const std::system_error& error) {
      refusal_ = {error.code().value(), address, error.what()};
    }
  }

  // Calls submit(first, &bad), which is an ibv_post_*, and puts the outcome in the guest's terms.
  template <typename Submit>
  PostResult post(Submit submit) {
    if (requests_.empty()) return refusal_;
    link();
    Request* bad = requests_.data();
    const int status = submit(requests_.data(), &bad);
    if (status == 0) return refusal_;
    // Some providers return -1 or a negated number.
    const int error = status == -1 ? errno : std::abs(status);
    return {error, origins_[bad - requests_.data()],
            "the device refused the request: " + std::generic_category().message(error)};
  }

 private:
  // A circle fills any queue, so only a chain that does has to be searched for one.
  bool has_loop(Address next) const {
    std::vector<Address> seen = origins_;
    seen.push_back(next);
    std::sort(seen.begin(), seen.end());
    return std::adjacent_find(seen.begin(), seen.end()) != seen.end();
  }

  void link() {
    ibv_sge* list = sges_.data();
    for (Request& request : requests_) {
      request.next = &request + 1;
      request.sg_list = list;
      list += request.num_sge;
    }
    requests_.back().next = nullptr;
  }

  std::vector<Request> requests_;
  std::vector<Address> origins_;
  std::vector<ibv_sge> sges_;
  PostResult refusal_;
};

}  // namespace nicasim::guest
