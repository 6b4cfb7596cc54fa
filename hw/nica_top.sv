`include "assert.svh"

// The whole FPGA as one synthesizable design, with the ikernels that ship.
module nica_top
  import regs_pkg::*;
  import stream_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic   clk_i,
    input logic   rst_i,  // synchronous; hold it for four cycles
    input cycle_t now_i,  // grows by one in every cycle

    // Network to host, as AXI4-Stream. The network cannot be told to wait
    input  logic  from_net_valid_i,
    input  axis_t from_net_i,
    output logic  to_host_valid_o,
    input  logic  to_host_ready_i,
    output axis_t to_host_o,

    // Host to network, as AXI4-Stream
    input  logic  from_host_valid_i,
    output logic  from_host_ready_o,
    input  axis_t from_host_i,
    output logic  to_net_valid_o,
    input  logic  to_net_ready_i,
    output axis_t to_net_o,

    // The card's memory. Responses come in order, and cannot be told to wait
    output logic             memory_valid_o,
    input  logic             memory_ready_i,
    output memory_request_t  memory_o,
    input  logic             memory_response_valid_i,
    input  memory_response_t memory_response_i,

    // Registers, as AXI4-Lite
    input  axil_request_t  axil_i,
    output axil_response_t axil_o,

    output logic idle_o  // neither the shell nor a slot has work
);
  `include "shipped_ikernels.svh"
  localparam int unsigned IKERNELS = `NICA_SHIPPED_IKERNELS;

  slot_bus_if slots ();
  logic shell_idle;

  shell u_shell (
      .*,
      .observed_i(1'b0),
      /* verilator lint_off PINCONNECTEMPTY */  // hardware has only the monitor
      .n2h_events_o(),
      .h2n_events_o(),
      /* verilator lint_on PINCONNECTEMPTY */
      .idle_o(shell_idle)
  );

  slot_status_t status[CARD_SLOTS];
  beat_t n2h_beats[CARD_SLOTS], h2n_beats[CARD_SLOTS];
  emitted_t n2h_packets[CARD_SLOTS], h2n_packets[CARD_SLOTS];
  dram_request_t dram_requests[CARD_SLOTS];

  for (genvar s = 0; s < CARD_SLOTS; s++) begin : g_slot
    if (s < IKERNELS) begin : g_loaded
      /* verilator lint_off UNUSEDSIGNAL */  // the monitor takes the lines alone
      slot_events_t events;
      /* verilator lint_on UNUSEDSIGNAL */
      assign slots.lines[s] = events.lines;

      slot #(.IKERNEL(s)) u_slot (
          .clk_i,
          .rst_i,
          .now_i,
          .index_i(slot_t'(s)),
          .control_i(slots.control),
          .n2h_beat_i(slots.n2h_beat),
          .n2h_meta_i(slots.n2h_meta),
          .h2n_beat_i(slots.h2n_beat),
          .h2n_meta_i(slots.h2n_meta),
          .dram_data_i(slots.dram_data),
          .status_o(status[s]),
          .events_o(events),
          /* verilator lint_off PINCONNECTEMPTY */  // hardware runs every cycle
          .wake_at_o(),
          /* verilator lint_on PINCONNECTEMPTY */
          .dram_request_o(dram_requests[s]),
          .n2h_beat_o(n2h_beats[s]),
          .n2h_packet_o(n2h_packets[s]),
          .h2n_beat_o(h2n_beats[s]),
          .h2n_packet_o(h2n_packets[s])
      );
    end else begin : g_empty
      assign slots.lines[s] = '0;
      assign status[s] = '{idle: 1'b1, default: '0};
      assign n2h_beats[s] = '0;
      assign n2h_packets[s] = '0;
      assign h2n_beats[s] = '0;
      assign h2n_packets[s] = '0;
      assign dram_requests[s] = '0;
    end
    assign slots.loaded[s] = s < IKERNELS;
    assign slots.dram_pending[s] = status[s].dram_pending;
    assign slots.n2h_offers[s] = status[s].offer[TO_HOST];
    assign slots.h2n_offers[s] = status[s].offer[TO_NET];
  end

  // What the shell takes from a slot reaches it through these registers.
  take_t n2h_take, h2n_take;
  assign {h2n_take, n2h_take} = slots.control.take;

  always_ff @(posedge clk_i) begin
    if (n2h_take.valid) slots.n2h_taken_beat <= n2h_beats[n2h_take.slot];
    if (h2n_take.valid) slots.h2n_taken_beat <= h2n_beats[h2n_take.slot];
    if (n2h_take.valid && n2h_take.first) slots.n2h_taken_packet <= n2h_packets[n2h_take.slot];
    if (h2n_take.valid && h2n_take.first) slots.h2n_taken_packet <= h2n_packets[h2n_take.slot];
    if (slots.control.dram_take.valid) begin
      slots.dram_taken <= dram_requests[slots.control.dram_take.slot];
    end
  end

  slot_mask_t answering;

  always_comb begin
    slots.response = '0;
    idle_o = shell_idle;
    for (int s = 0; s < CARD_SLOTS; s++) begin
      slots.response |= status[s].bus;
      answering[s] = status[s].bus.valid;
      idle_o &= status[s].idle;
    end
  end

  `DEBUG_ASSERT(at_most_one_slot_answers, $onehot0(answering))
endmodule
