#pragma once

#include "driver/abi/verbs_queues.h"

namespace nicasim::hca {

// A completion queue, as the host bus sees it.
class CompletionSink {
 public:
  virtual ~CompletionSink() = default;
  // False if the completion is lost.
  virtual bool push(const abi::CompletionEntry& entry, bool solicited) = 0;
};

}  // namespace nicasim::hca
