// A card's DRAM with banks and open rows. Each bank serves its own queue, so accesses to different
// banks overlap, and one that finds another row open waits for a precharge and an activation. The
// default times are those of DDR4-2400. Refresh and the shared data bus are left out.
//
//   nicasim feed --ikernel memcached --module banked_dram.so,banks=16,row=8192 ...

#include <sim/systemc/module.h>
#include <tlm_utils/simple_target_socket.h>

#include <array>
#include <stdexcept>
#include <unordered_map>

namespace {

using namespace sc_core;

constexpr std::size_t kWordBytes = 64;

struct Timing {
  sc_time precharge;
  sc_time activate;
  sc_time burst;
  sc_time latency;  // of the column access and the controller, during which the bank is free
};

class Bank : public sc_module {
 public:
  SC_HAS_PROCESS(Bank);

  Bank(const sc_module_name& name, const Timing& timing, nicasim::ModuleContext& context)
      : sc_module(name),
        timing_(timing),
        row_hits_(context.counter("row_hits")),
        row_misses_(context.counter("row_misses")) {
    SC_THREAD(serve);
  }

  // Returns when the access is over.
  void access(std::uint32_t row) {
    Access access{row};
    queue_.write(&access);
    wait(access.done);
  }

 private:
  struct Access {
    std::uint32_t row;
    sc_event done{};
  };

  void serve() {
    for (;;) {
      Access& access = *queue_.read();
      busy_ = true;
      const bool hit = is_open_ && open_row_ == access.row;
      ++(hit ? row_hits_ : row_misses_);
      if (!hit) open(access.row);
      wait(timing_.burst);
      access.done.notify(timing_.latency);
      busy_ = false;
    }
  }

  void open(std::uint32_t row) {
    if (is_open_) {
      is_open_ = false;
      wait(timing_.precharge);
    }
    wait(timing_.activate);
    open_row_ = row;
    is_open_ = true;
  }

  const Timing timing_;
  std::uint64_t& row_hits_;
  std::uint64_t& row_misses_;

  sc_fifo<Access*> queue_{"queue", 64};
  sc_signal<bool> busy_{"busy"};
  sc_signal<bool> is_open_{"is_open"};
  sc_signal<std::uint32_t> open_row_{"open_row"};
};

class BankedDram : public sc_module {
 public:
  BankedDram(const sc_module_name& name, nicasim::ModuleContext& context)
      : sc_module(name), row_bytes_(context.number("row", 8192)) {
    const std::uint64_t banks = context.number("banks", 16);
    if (banks == 0 || banks > 1024 || row_bytes_ < kWordBytes) {
      throw std::invalid_argument("it needs 1 to 1024 banks, with rows of at least 64 bytes");
    }
    const Timing timing{.precharge = context.time("precharge", {14.16, SC_NS}),
                        .activate = context.time("activate", {14.16, SC_NS}),
                        .burst = context.time("burst", {3.333, SC_NS}),
                        .latency = context.time("latency", {90, SC_NS})};
    banks_.init(banks, [&](const char* bank, std::size_t /*index*/) {
      return new Bank(bank, timing, context);
    });

    context.card_memory().bind(socket_);
    socket_.register_b_transport(this, &BankedDram::access);
  }

 private:
  // The data moves at once, so that accesses take effect in the order of their requests.
  void access(tlm::tlm_generic_payload& payload, sc_time& /*delay*/) {
    auto& word = words_[payload.get_address() / kWordBytes];
    std::uint8_t* const data = payload.get_data_ptr();
    const std::uint8_t* const enables = payload.get_byte_enable_ptr();
    for (std::size_t byte = 0; byte < kWordBytes; ++byte) {
      if (payload.is_read()) {
        data[byte] = word[byte];
      } else if (enables == nullptr || enables[byte] == TLM_BYTE_ENABLED) {
        word[byte] = data[byte];
      }
    }

    const std::uint64_t row = payload.get_address() / row_bytes_;
    banks_[row % banks_.size()].access(row / banks_.size());
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm_utils::simple_target_socket<BankedDram> socket_{"socket"};
  sc_vector<Bank> banks_{"bank"};
  const std::uint64_t row_bytes_;
  std::unordered_map<std::uint64_t, std::array<std::uint8_t, kWordBytes>> words_;
};

}  // namespace

NICASIM_MODULE(BankedDram);
