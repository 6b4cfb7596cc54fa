`include "assert.svh"

// Asserts the rule of a valid/ready stream: what is offered stays, unchanged, until it is taken.
// It is empty in synthesis.
module stream_checker #(
    parameter type payload_t = logic
) (
    /* verilator tracing_off */  // the signals are in the waveform already
    input logic clk_i,
    input logic rst_i,

    // The stream to check
    input logic     valid_i,
    input logic     ready_i,
    input payload_t payload_i
);
`ifndef SYNTHESIS
  logic stalled_q;
  payload_t payload_q;

  always_ff @(posedge clk_i) begin
    if (`NICA_DEBUG_ASSERTS) begin
      stalled_q <= valid_i && !ready_i && !rst_i;
      payload_q <= payload_i;
    end
  end
`endif

  `DEBUG_ASSERT(valid_is_held_until_ready, stalled_q -> valid_i)
  `DEBUG_ASSERT(payload_is_held_until_ready, stalled_q -> payload_i == payload_q)
endmodule
