// The bridge makes one access at a time and never stalls. Here all five AXI4-Lite channels run at
// once, with random gaps and back-pressure, in front of registers that take their time.

#include <Vregister_port.h>
#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <optional>
#include <random>
#include <utility>

#include "hw/registers.h"
#include "sim/rtl/runtime/hooks.h"

namespace nicasim {
namespace {

constexpr std::size_t kAccesses = 2000;
constexpr std::uint32_t kRegisters = 8;  // the address after them answers nothing

class RegisterPort : public testing::TestWithParam<double> {
 protected:
  RegisterPort() {
    rtl_.rst_i = 1;
    tick();
    rtl_.rst_i = 0;
    for (std::size_t i = 0; i < kAccesses; ++i) {
      write_addresses_.push_back(random_() % (kRegisters + 1));
      write_data_.push_back(random_());
      read_addresses_.push_back(random_() % (kRegisters + 1));
    }
  }

  void cycle() {
    offer(write_addresses_, rtl_.awvalid_i, rtl_.awaddr_i);
    offer(write_data_, rtl_.wvalid_i, rtl_.wdata_i);
    offer(read_addresses_, rtl_.arvalid_i, rtl_.araddr_i);
    rtl_.bready_i = !hesitate();
    rtl_.rready_i = !hesitate();
    serve_registers();
    rtl_.eval();

    check_responses();
    const bool address_taken = rtl_.awvalid_i && rtl_.awready_o;
    const bool data_taken = rtl_.wvalid_i && rtl_.wready_o;
    const bool read_taken = rtl_.arvalid_i && rtl_.arready_o;
    ASSERT_EQ(address_taken, data_taken);
    if (address_taken) {
      model_[rtl_.awaddr_i] = rtl_.wdata_i;
      ++writes_unanswered_;
    }
    if (read_taken) {
      expected_.push_back(rtl_.araddr_i < kRegisters ? model_[rtl_.araddr_i] : hw::card::kUnmapped);
    }
    tick();
    if (address_taken) rtl_.awvalid_i = rtl_.wvalid_i = 0;
    if (read_taken) rtl_.arvalid_i = 0;
  }

  void answer_unasked() {
    rtl_.answer_i = 1;
    tick();
  }

  std::size_t responses_ = 0;

 private:
  bool hesitate() { return std::bernoulli_distribution(GetParam())(random_); }

  void offer(std::deque<std::uint32_t>& words, CData& valid, IData& word) {
    if (valid) return;
    word = random_();
    if (words.empty() || hesitate()) return;
    valid = 1;
    word = words.front();
    words.pop_front();
  }

  void serve_registers() {
    if (rtl_.request_o && rtl_.address_o < kRegisters) {
      if (rtl_.write_o) registers_[rtl_.address_o] = rtl_.data_o;
      answer_ = registers_[rtl_.address_o];
    }
    rtl_.answer_i = answer_ && !hesitate();
    rtl_.answer_data_i = rtl_.answer_i ? *std::exchange(answer_, std::nullopt) : 0;
  }

  void check_responses() {
    ASSERT_TRUE(rtl_.bvalid_o || !write_response_waits_) << "a write response was withdrawn";
    ASSERT_TRUE(rtl_.rvalid_o || !read_response_waits_) << "a read response was withdrawn";
    write_response_waits_ = rtl_.bvalid_o && !rtl_.bready_i;
    read_response_waits_ = rtl_.rvalid_o && !rtl_.rready_i;
    if (rtl_.bvalid_o) {
      ASSERT_GT(writes_unanswered_, 0);
      writes_unanswered_ -= rtl_.bready_i;
      responses_ += rtl_.bready_i;
    }
    if (rtl_.rvalid_o) {
      ASSERT_FALSE(expected_.empty());
      ASSERT_EQ(rtl_.rdata_o, expected_.front());
      if (rtl_.rready_i) expected_.pop_front();
      responses_ += rtl_.rready_i;
    }
  }

  void tick() {
    for (const int level : {0, 1}) {
      rtl_.clk_i = level;
      rtl_.eval();
    }
  }

  VerilatedContext context_;
  Vregister_port rtl_{&context_};
  std::mt19937 random_{1};
  std::deque<std::uint32_t> write_addresses_, write_data_, read_addresses_;

  std::map<std::uint32_t, std::uint32_t> registers_;
  std::optional<std::uint32_t> answer_;

  std::map<std::uint32_t, std::uint32_t> model_;
  std::deque<std::uint32_t> expected_;
  int writes_unanswered_ = 0;
  bool write_response_waits_ = false;
  bool read_response_waits_ = false;
};

TEST_P(RegisterPort, AnswersEveryAccessOnceAndInOrder) {
  for (int cycles = 0; responses_ < 2 * kAccesses; ++cycles) {
    ASSERT_LT(cycles, 1'000'000) << "the port is stuck";
    ASSERT_NO_FATAL_FAILURE(cycle());
  }
  EXPECT_EQ(fpga::take_rtl_failure(), std::nullopt);
}

TEST_P(RegisterPort, AssertsThatNoTargetAnswersUnasked) {
  answer_unasked();
  EXPECT_THAT(fpga::take_rtl_failure(),
              testing::Optional(testing::HasSubstr("u_target.only_a_waiting_request_is_answered")));
}

INSTANTIATE_TEST_SUITE_P(Hesitation, RegisterPort, testing::Values(0, 0.3, 0.8));

}  // namespace
}  // namespace nicasim
