// A slot's input queue for one direction. It drops what does not fit, so that an ikernel which
// stalls holds nobody else up.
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
  logic ours, overflow, valid, moves, queue_idle;

  assign ours = delivery_i.slot == index_i;
  assign packets.valid = valid && enable_i;
  assign moves = packets.valid && packets.ready;
  assign idle_o = queue_idle && !moves;

  frame_queue #(.descriptor_t(meta_t), .BEATS(QUEUE_BEATS)) u_queue (
      .clk_i,
      .rst_i,
      .push_i(ours && delivery_i.push),
      .beat_i,
      .commit_i(ours && delivery_i.commit),
      .discard_i(ours && delivery_i.discard),
      .descriptor_i(meta_i),
      .overflow_o(overflow),
      /* verilator lint_off PINCONNECTEMPTY */  // the writer does not ask
      .free_o(),
      /* verilator lint_on PINCONNECTEMPTY */
      .valid_o(valid),
      .ready_i(moves),
      .first_o(packets.first),
      .beat_o(packets.beat),
      .descriptor_o(packets.meta),
      .idle_o(queue_idle)
  );

  assign arrives_o = ours && delivery_i.commit;
  assign arrival_o = overflow ? DROPS_INPUT_QUEUE_FULL : ACCEPTED;
  assign consumes_o = moves && packets.beat.last;

  bus_response_t arrival_bus, consumption_bus;
  assign bus_o = arrival_bus | consumption_bus;

  counter_bank #(.BASE(BASE + LANE_ARRIVAL), .COUNTERS(ARRIVAL_COUNT)) u_arrival (
      .*, .add_i(arrives_o), .index_i(arrival_o), .amount_i(16'd1), .bus_o(arrival_bus));

  counter_bank #(.BASE(BASE + LANE_CONSUMPTION)) u_consumption (
      .*, .add_i(consumes_o), .index_i('0), .amount_i(16'd1),
      .bus_o(consumption_bus));
endmodule
