// Delays a value by a fixed number of cycles. The output keeps the last valid value.
module delay #(
    parameter type value_t = logic,
    parameter int unsigned CYCLES = 1
) (
    input logic clk_i,
    input logic rst_i,

    // Input, in any cycle
    input logic   valid_i,
    input value_t value_i,

    // The same, CYCLES later
    output logic   valid_o,
    output value_t value_o,
    output logic   idle_o  // no value is on its way
);
  logic [CYCLES:1] valid_q;

  always_ff @(posedge clk_i) valid_q <= rst_i ? '0 : CYCLES'({valid_q, valid_i});

  for (genvar stage = 1; stage <= CYCLES; stage++) begin : g_stage
    value_t value_q;
    if (stage == 1) begin : g_first
      always_ff @(posedge clk_i) if (valid_i) value_q <= value_i;
    end else begin : g_later
      always_ff @(posedge clk_i) if (valid_q[stage-1]) value_q <= g_stage[stage-1].value_q;
    end
  end

  assign valid_o = valid_q[CYCLES];
  assign value_o = g_stage[CYCLES].value_q;
  assign idle_o  = valid_q == '0;
endmodule
