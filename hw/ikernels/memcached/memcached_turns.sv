// Lets two sources take turns at one sink, a whole burst at a time.
module memcached_turns (
    input logic clk_i,
    input logic rst_i,

    input  logic [1:0] wants_i,
    output logic       turn_o,
    input  logic       moves_i,
    input  logic       last_i
);
  logic turn_q, in_burst_q;

  assign turn_o = in_burst_q || !wants_i[!turn_q] ? turn_q : !turn_q;

  always_ff @(posedge clk_i) begin
    if (moves_i) begin
      turn_q <= turn_o;
      in_burst_q <= !last_i;
    end
    if (rst_i) begin
      turn_q <= 1'b0;
      in_burst_q <= 1'b0;
    end
  end
endmodule
