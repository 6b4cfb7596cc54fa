#pragma once

#include "host/connect/queue_pair.h"
#include "host/connect/stream.h"

namespace nicasim::connect {

enum class Role { kClient, kServer };

// One end of a TCP exchange. All of them turn on one round of records, in which the client speaks
// first; they differ in the record's form and in what comes before and after.
class Dialogue : public SideChannel {
 public:
  explicit Dialogue(Stream stream) : stream_(std::move(stream)) {}

  // Before the records. Gives the path MTU.
  virtual ibv_mtu open(const Port& port, const Options& options, Deadline deadline) = 0;

  virtual void send_record(const Record& record, Deadline deadline) = 0;
  virtual Record receive_record(Deadline deadline) = 0;

  // After the records, once the queue pair is connected.
  virtual void start(Deadline /*deadline*/) {}

  Report finish(const Report& /*ours*/, Deadline deadline) override {
    stream_.hang_up("", deadline);
    return {};
  }

 protected:
  Stream& stream() { return stream_; }

 private:
  Stream stream_;
};

// perftest's record alone, or with all its rounds, as the options say.
std::unique_ptr<Dialogue> perftest_dialogue(Stream stream, Role role, const Options& options);
std::unique_ptr<Dialogue> infinity_dialogue(Stream stream);

}  // namespace nicasim::connect
