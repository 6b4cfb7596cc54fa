// Verifies a datagram's checksum as its frame passes. `bad_o` follows the last beat by two cycles.
module udp_checker
  import stream_pkg::*;
  import net_pkg::*;
(
    input logic clk_i,

    input logic    valid_i,  // a beat of a frame that has a checksum
    input logic    first_i,
    input data_t   data_i,
    input logic    has_tag_i,
    input length_t payload_bytes_i,

    output logic bad_o
);
  // The sum starts at the IP addresses, which make up most of the pseudo-header.
  localparam int unsigned START = 32'(ETHERNET_BYTES) + 12;

  sum_t sum_q;
  length_t left_q;
  logic summed_q;

  always_ff @(posedge clk_i) begin
    bad_o <= 1'b0;
    if (summed_q) bad_o <= fold(sum_q) != '1;

    summed_q <= valid_i;
    if (valid_i) begin
      automatic length_t left = first_i ? udp_payload_offset(has_tag_i) + payload_bytes_i : left_q;
      automatic data_t data = truncate(data_i, beat_bytes(left));
      if (first_i) data[0+:8*START] = '0;
      if (first_i && has_tag_i) data[8*START+:8*TAG_BYTES] = '0;
      sum_q <= (first_i ? sum_pseudo_header(UDP_BYTES + payload_bytes_i) : sum_q) + sum_beat(data);
      left_q <= after_beat(left);
    end
  end
endmodule
