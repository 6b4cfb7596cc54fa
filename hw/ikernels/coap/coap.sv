// Passes the CoAP requests whose JSON Web Token is signed with their instance's key.
//
//   from_net ─ class queues ─ verifier ─ verified requests ─ delivery ─ to_host
//
// A request keeps its verdict beside it, so the two cannot get out of step. A register access holds
// both ends back for its cycle.
module coap
  import stream_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import coap_pkg::*;
  import coap_request_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Payloads from the network, and toward the host
    packet_in_if.ikernel  from_net,
    packet_out_if.ikernel to_host,

    // Payloads from the host, and toward the network
    packet_in_if.ikernel  from_host,
    packet_out_if.ikernel to_net,

    // The instances' registers and memory, and the state shared with the shell
    register_if.ikernel   registers,
    dram_if.ikernel       dram,
    status_if.ikernel     status
);
  localparam int unsigned QUANTUM_CYCLES = 512;

  request_t arriving;
  verified_t verifying, leaving;
  beat_t verifying_beat, leaving_beat;
  logic overflow, verifying_valid, verifier_takes, leaving_valid, leaving_ready, leaving_first;
  logic judges, queues_idle, verifier_idle, verified_idle;
  logic signed [15:0] deficit;
  logic [15:0] free_beats;
  logic has_key;
  logic [511:0] key;
  logic [31:0] seconds;
  epoch_t epoch;
  ring_t ring;
  verdict_e verdict;

  assign from_net.ready = !registers.valid;
  assign arriving.meta  = from_net.meta;

  coap_class_queues #(.QUANTUM(QUANTUM_CYCLES)) u_queues (
      .clk_i,
      .rst_i,
      .push_i(from_net.valid && from_net.ready),
      .beat_i(from_net.beat),
      .request_i(arriving),
      .overflow_o(overflow),
      .may_begin_i(free_beats >= 16'(net_pkg::MAX_FRAME_BEATS)),
      .valid_o(verifying_valid),
      .take_i(verifier_takes),
      .beat_o(verifying_beat),
      .request_o(verifying.request),
      .class_i(class_of(registers.owner)),
      .deficit_o(deficit),
      .idle_o(queues_idle)
  );

  coap_verifier u_verifier (
      .clk_i,
      .rst_i,
      .valid_i(verifying_valid),
      .takes_o(verifier_takes),
      .beat_i(verifying_beat),
      .has_key_i(has_key),
      .key_i(key),
      .time_i(seconds),
      .verdict_o(verifying.verdict),
      .inner_blocks_o(verifying.inner_blocks),
      .idle_o(verifier_idle)
  );

  frame_queue #(
      .descriptor_t(verified_t), .BEATS(2 ** $clog2(net_pkg::MAX_FRAME_BEATS))
  ) u_verified (
      .clk_i,
      .rst_i,
      .push_i(verifier_takes),
      .beat_i(verifying_beat),
      .commit_i(verifier_takes && verifying_beat.last),
      .discard_i(1'b0),
      .descriptor_i(verifying),
      /* verilator lint_off PINCONNECTEMPTY */  // a request begins only if any would fit
      .overflow_o(),
      /* verilator lint_on PINCONNECTEMPTY */
      .free_o(free_beats),
      .valid_o(leaving_valid),
      .ready_i(leaving_ready && !registers.valid),
      .first_o(leaving_first),
      .beat_o(leaving_beat),
      .descriptor_o(leaving),
      .idle_o(verified_idle)
  );

  coap_delivery u_delivery (
      .clk_i,
      .rst_i,
      .valid_i(leaving_valid && !registers.valid),
      .ready_o(leaving_ready),
      .first_i(leaving_first),
      .beat_i(leaving_beat),
      .request_i(leaving.request),
      .verdict_i(leaving.verdict),
      .epoch_i(epoch),
      .ring_i(ring),
      .may_send_i(status.may_send),
      .judges_o(judges),
      .verdict_o(verdict),
      .to_host
  );

  reply_t settings_reply, counters_reply;

  coap_settings u_settings (
      .clk_i,
      .access_i(registers.valid),
      .operation_i(registers.operation),
      .owner_i(registers.owner),
      .address_i(registers.address),
      .data_i(registers.data),
      .reply_o(settings_reply),
      .arriving_i(from_net.meta.owner),
      .arriving_epoch_o(arriving.epoch),
      .verifying_i(verifying.request.meta.owner),
      .has_key_o(has_key),
      .key_o(key),
      .time_o(seconds),
      .leaving_i(leaving.request.meta.owner),
      .leaving_epoch_o(epoch),
      .ring_o(ring)
  );

  coap_counters u_counters (
      .clk_i,
      .access_i(registers.valid),
      .operation_i(registers.operation),
      .owner_i(registers.owner),
      .address_i(registers.address),
      .data_i(registers.data),
      .reply_o(counters_reply),
      .arriving_i(from_net.meta.owner),
      .overflow_i(overflow),
      .leaving_i(leaving.request.meta.owner),
      .judged_i(judges),
      .verdict_i(verdict),
      .inner_blocks_i(leaving.inner_blocks)
  );

  always_comb begin
    registers.reply = settings_reply | counters_reply;
    if (registers.valid && !registers.reply.done) begin
      registers.reply = registers.operation == CLEAR ? reply('0) : REFUSED;
      if (registers.operation == READ) begin
        if (registers.address == REG_QUANTUM) registers.reply = reply(QUANTUM_CYCLES);
        if (registers.address == REG_DEFICIT) registers.reply = reply(32'(deficit));
      end
    end
  end

  always_comb begin
    status.events = '0;
    status.events[EVENT_DROPS_QUEUE_FULL] = overflow;
    if (judges) begin
      status.events[EVENT_DROPS_MALFORMED] = verdict == MALFORMED;
      status.events[EVENT_DROPS_WRONG_ALGORITHM] = verdict == WRONG_ALGORITHM;
      status.events[EVENT_DROPS_FORGED] = verdict == FORGED;
      status.events[EVENT_DROPS_EXPIRED] = verdict == EXPIRED;
      status.events[EVENT_DROPS_MAY_NOT_SEND] = verdict == MAY_NOT_SEND;
      status.events[EVENT_DROPS_TOO_LONG_FOR_RING] = verdict == TOO_LONG_FOR_RING;
      status.events[EVENT_DROPS_OWNER_LEFT] = verdict == OWNER_LEFT;
    end
  end

  assign status.uuid = UUID;
  assign status.idle = queues_idle && verifier_idle && verified_idle && !leaving_valid;
  assign status.wake_at = NEVER;

  forward u_outbound (.in(from_host), .out(to_net));
  no_dram u_no_dram (.dram);
endmodule
