`include "assert.svh"

// A slot's output queue for one direction, and the guard before it. The ikernel is not trusted:
// each packet is measured and summed here, and kept only if it may be sent.
module slot_output
  import regs_pkg::*;
  import stream_pkg::*;
  import net_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
#(
    parameter int unsigned BASE = 0
) (
    input logic clk_i,
    input logic rst_i,

    packet_out_if.shell packets,

    output ring_t     ring_o,
    output instance_t owner_o,
    input  logic      ring_owned_i,
    input  logic      ring_credit_i,
    output logic      ring_spend_o,

    output offer_t   offer_o,
    input  logic     take_i,
    output beat_t    beat_o,
    output emitted_t packet_o,

    output logic      emits_o,
    output emission_e verdict_o,
    output meta_t     emitted_o,
    output logic      forwards_o,

    input  bus_request_t  bus_i,
    output bus_response_t bus_o,
    output logic          idle_o
);
  logic first_q, valid_q, fits_q;
  beat_t beat_q;
  emitted_t packet_q;
  emission_e verdict_q;

  logic moves, has_tag, fits;
  logic [15:0] port, free;
  count_t bytes;
  length_t length, limit;
  emission_e verdict;

  assign packets.ready = free > 1;  // beat_q needs a place too
  assign moves = packets.valid && packets.ready;

  assign ring_o = first_q ? packets.meta.ring : packet_q.meta.ring;
  assign owner_o = first_q ? packets.meta.owner : packet_q.meta.owner;
  assign has_tag = first_q ? packets.meta.has_tag : packet_q.meta.has_tag;
  assign port = first_q ? packets.meta.destination_port : packet_q.meta.destination_port;

  assign bytes = packets.beat.last ? beat_bytes(16'(packets.beat.bytes)) : count_t'(BEAT_BYTES);
  assign length = grow(first_q ? '0 : packet_q.meta.length, bytes);
  assign limit = ring_o != '0 ? length_t'(CARD_RING_MESSAGE_BYTES) :
      MAX_FRAME_BYTES - udp_payload_offset(has_tag);
  assign fits = length <= limit;

  always_comb begin
    if (!fits) verdict = DROPS_TOO_LONG;
    else if (ring_o == '0) verdict = port == ROCE_PORT ? DROPS_ROCE_PORT : EMITTED_UDP;
    else if (!ring_owned_i) verdict = DROPS_RING_NOT_OWNED;
    else if (!ring_credit_i) verdict = DROPS_RING_NO_CREDIT;
    else verdict = EMITTED_RING;
  end

  assign ring_spend_o = moves && packets.beat.last && verdict == EMITTED_RING;

  always_ff @(posedge clk_i) begin
    valid_q <= moves;
    if (moves) begin
      automatic data_t data = truncate(packets.beat.data, bytes);
      if (ring_o == '0) packet_q.sum <= (first_q ? '0 : packet_q.sum) + sum_beat(data);
      if (first_q) packet_q.meta <= packets.meta;
      packet_q.meta.length <= length;
      beat_q <= '{last: packets.beat.last, bytes: bytes, data: data};
      fits_q <= fits;
      verdict_q <= verdict;
      first_q <= packets.beat.last;
    end
    if (rst_i) begin
      valid_q <= 1'b0;
      first_q <= 1'b1;
    end
  end

  logic ends, kept, offering, overflow, queue_idle;
  assign ends = valid_q && beat_q.last;
  assign kept = verdict_q == EMITTED_UDP || verdict_q == EMITTED_RING;

  frame_queue #(.descriptor_t(emitted_t), .BEATS(QUEUE_BEATS)) u_queue (
      .clk_i,
      .rst_i,
      .push_i(valid_q && fits_q),
      .beat_i(beat_q),
      .commit_i(ends && kept),
      .discard_i(ends && !kept),
      .descriptor_i(packet_q),
      .overflow_o(overflow),
      .free_o(free),
      .valid_o(offering),
      .ready_i(take_i),
      /* verilator lint_off PINCONNECTEMPTY */  // the slot arbiter keeps track
      .first_o(),
      /* verilator lint_on PINCONNECTEMPTY */
      .beat_o,
      .descriptor_o(packet_o),
      .idle_o(queue_idle)
  );

  assign offer_o = offering ? {class_of(packet_o.meta.owner), 1'b1} : '0;
  assign idle_o = !moves && !valid_q && queue_idle && !offering;

  assign emits_o = ends;
  assign verdict_o = verdict_q;
  assign emitted_o = packet_q.meta;
  assign forwards_o = take_i && beat_o.last;

  bus_response_t emission_bus, departure_bus;
  assign bus_o = emission_bus | departure_bus;

  counter_bank #(.BASE(BASE + LANE_EMISSION), .COUNTERS(EMISSION_COUNT)) u_emission (
      .*, .add_i(ends), .index_i(verdict_q), .amount_i(16'd1), .bus_o(emission_bus));

  counter_bank #(.BASE(BASE + LANE_DEPARTURE)) u_departure (
      .*, .add_i(forwards_o), .index_i('0), .amount_i(16'd1), .bus_o(departure_bus));

  `ASSERT(an_ikernel_is_held_back_in_time, !overflow)
endmodule
