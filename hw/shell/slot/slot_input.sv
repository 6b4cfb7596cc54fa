// A slot's input queue for one direction. It drops what does not fit, so that an ikernel which
// stalls holds nobody else up.
//
// All classes wait in one line, here and in the output queue, so it is here that one is kept from
// blocking the rest. A class may hold no more of the queue than it leaves free, and gets none of it
// while its class queue is backlogged.
module slot_input
  import regs_pkg::*;
  import stream_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
#(
    parameter int unsigned BASE = 0
) (
    input logic clk_i,
    input logic rst_i,

    input slot_t     index_i,
    input delivery_t delivery_i,
    input beat_t     beat_i,
    input meta_t     meta_i,

    input logic        enable_i,  // the ikernel is ready for packets
    packet_in_if.shell packets,

    output logic     arrives_o,
    output arrival_e arrival_o,
    output logic     consumes_o,

    input  bus_request_t  bus_i,
    output bus_response_t bus_o,
    output logic          idle_o
);
  logic ours, admits, overflow, valid, moves, queue_idle;
  logic [15:0] free;

  // The beats that each class has put in and taken out, modulo 65536.
  logic [CARD_CLASSES-1:0][15:0] entered_q, left_q;
  class_t arriving_class, leaving_class;

  function automatic logic [15:0] payload_beats(length_t length);
    return length == '0 ? 16'd1 : (16'(length) + 16'(BEAT_BYTES - 1)) / 16'(BEAT_BYTES);
  endfunction

  assign arriving_class = class_of(meta_i.owner);
  assign leaving_class = class_of(packets.meta.owner);

  always_comb begin
    admits = 1'b0;
    if (arrives_o && !delivery_i.backlogged) begin
      admits = entered_q[arriving_class] - left_q[arriving_class] < free;
    end
  end

  always_ff @(posedge clk_i) begin
    if (admits && !overflow) begin
      entered_q[arriving_class] <= entered_q[arriving_class] + payload_beats(meta_i.length);
    end
    if (moves) left_q[leaving_class] <= left_q[leaving_class] + 1'b1;
    if (rst_i) {entered_q, left_q} <= '0;
  end

  assign ours = delivery_i.slot == index_i;
  assign packets.valid = valid && enable_i;
  assign moves = packets.valid && packets.ready;
  assign idle_o = queue_idle && !moves;

  frame_queue #(.descriptor_t(meta_t), .BEATS(DEEP_QUEUE_BEATS)) u_queue (
      .clk_i,
      .rst_i,
      .push_i(ours && delivery_i.push),
      .beat_i,
      .commit_i(admits),
      .discard_i(ours && (delivery_i.discard || delivery_i.commit) && !admits),
      .descriptor_i(meta_i),
      .overflow_o(overflow),
      .free_o(free),
      .valid_o(valid),
      .ready_i(moves),
      .first_o(packets.first),
      .beat_o(packets.beat),
      .descriptor_o(packets.meta),
      .idle_o(queue_idle)
  );

  assign arrives_o = ours && delivery_i.commit;
  assign arrival_o = delivery_i.backlogged ? DROPS_CLASS_BACKLOG :
      admits && !overflow ? ACCEPTED : DROPS_INPUT_QUEUE_FULL;
  assign consumes_o = moves && packets.beat.last;

  bus_response_t arrival_bus, consumption_bus;
  assign bus_o = arrival_bus | consumption_bus;

  counter_bank #(.BASE(BASE + LANE_ARRIVAL), .COUNTERS(ARRIVAL_COUNT)) u_arrival (
      .*, .add_i(arrives_o), .index_i(arrival_o), .amount_i(16'd1), .bus_o(arrival_bus));

  counter_bank #(.BASE(BASE + LANE_CONSUMPTION)) u_consumption (
      .*, .add_i(consumes_o), .index_i('0), .amount_i(16'd1),
      .bus_o(consumption_bus));
endmodule
