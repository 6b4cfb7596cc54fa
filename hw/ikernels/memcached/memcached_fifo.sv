`include "assert.svh"

// A queue in RAM. Its oldest value stands in a register, two cycles after the push at the earliest.
module memcached_fifo #(
    parameter type value_t = logic,
    parameter int unsigned DEPTH = 64  // a power of two
) (
    input logic clk_i,
    input logic rst_i,

    input  logic   push_i,
    input  value_t value_i,
    output logic   full_o,

    output logic   valid_o,
    output value_t value_o,
    input  logic   pop_i
);
  localparam int unsigned BITS = $clog2(DEPTH);

  value_t values[DEPTH];
  logic [BITS:0] write_q, read_q;

  assign full_o = (write_q ^ read_q) == {1'b1, BITS'(0)};

  always_ff @(posedge clk_i) begin
    if (!valid_o || pop_i) begin
      valid_o <= read_q != write_q;
      if (read_q != write_q) begin
        value_o <= values[read_q[BITS-1:0]];
        read_q  <= read_q + 1'b1;
      end
    end
    if (push_i) begin
      values[write_q[BITS-1:0]] <= value_i;
      write_q <= write_q + 1'b1;
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      write_q <= '0;
      read_q  <= '0;
    end
  end

  `ASSERT(nothing_is_pushed_into_a_full_queue, !push_i || !full_o)
  `ASSERT(nothing_is_popped_from_an_empty_queue, !pop_i || valid_o)
endmodule
