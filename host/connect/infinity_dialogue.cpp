#include "host/connect/dialogue.h"
#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

class InfinityDialogue : public Dialogue {
 public:
  using Dialogue::Dialogue;

  ibv_mtu open(const Port& port, const Options& options, Deadline /*deadline*/) override {
    if (port.attributes.lid == 0) {
      fail(EADDRNOTAVAIL, "Infinity's exchange addresses by LID, and " + port.name() +
                              " has none (nicasim gives it one with --lids)");
    }
    return options.mtu.value_or(IBV_MTU_4096);
  }

  void send_record(const Record& record, Deadline deadline) override {
    stream().write(encode_infinity(record), "Infinity record", deadline);
  }

  Record receive_record(Deadline deadline) override {
    return decode_infinity(stream().read(kInfinityRecordSize, "Infinity record", deadline));
  }
};

}  // namespace

std::unique_ptr<Dialogue> infinity_dialogue(Stream stream) {
  return std::make_unique<InfinityDialogue>(std::move(stream));
}

}  // namespace nicasim::connect
