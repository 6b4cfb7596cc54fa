// Sums a packet's 16-bit words for the Internet checksum. `sum_o` follows a beat by two cycles.
module running_sum
  import stream_pkg::*;
  import net_pkg::*;
(
    input logic clk_i,

    // Beats, with zeros after the end of the packet
    input logic  valid_i,
    input logic  first_i,
    input data_t data_i,

    // The sum of the packet so far, which fold() makes a checksum
    output sum_t sum_o
);
  localparam int unsigned PARTS = 4;
  localparam int unsigned WORDS = BEAT_BYTES / 2 / PARTS;
  typedef logic [15+$clog2(WORDS):0] part_t;

  logic [PARTS-1:0][31:0] parts_q;  // a word each, which simulates faster than packing them
  logic valid_q, first_q;

  always_ff @(posedge clk_i) begin
    if (valid_q) begin
      automatic sum_t earlier = first_q ? '0 : sum_o;
      sum_o <= sum_t'(earlier[15:0]) + (earlier >> 16) + sum_t'(parts_q[0]) + sum_t'(parts_q[1]) +
          sum_t'(parts_q[2]) + sum_t'(parts_q[3]);
    end

    valid_q <= valid_i;
    if (valid_i) begin
      first_q <= first_i;
      for (int p = 0; p < PARTS; p++) begin
        automatic part_t part = '0;
        for (int word = 0; word < WORDS; word++) part += part_t'(data_i[16*(WORDS*p+word)+:16]);
        parts_q[p] <= 32'(part);
      end
    end
  end
endmodule
