`include "assert.svh"

// Registers the beats of an Ethernet port, measures their frame and pads it to the minimum size.
module receiver
  import stream_pkg::*;
  import net_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input logic  valid_i,
    input axis_t axis_i,

    output logic       valid_o,
    output received_t  received_o,
    output packet_id_t id_o
);
  logic first_q;

  always_ff @(posedge clk_i) begin
    valid_o <= valid_i;
    if (valid_i) begin
      automatic count_t bytes = count_t'(BEAT_BYTES);
      if (axis_i.last) bytes = count_t'($countones(axis_i.keep));
      received_o.length <= grow(first_q ? '0 : received_o.length, bytes);
      received_o.first <= first_q;
      received_o.beat.last <= axis_i.last;
      if (first_q && length_t'(bytes) < MIN_FRAME_BYTES) begin
        received_o.beat.bytes <= count_t'(MIN_FRAME_BYTES);
        received_o.beat.data  <= truncate(axis_i.data, bytes);
      end else begin
        received_o.beat.bytes <= bytes;
        received_o.beat.data  <= axis_i.data;
      end
      id_o <= axis_i.user;
      first_q <= axis_i.last;
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      first_q <= 1'b1;
    end
  end

  `ASSERT(only_the_last_beat_is_short, !valid_i || axis_i.last || &axis_i.keep)
  `ASSERT(bytes_are_contiguous, !valid_i || (axis_i.keep[0] && $onehot0(axis_i.keep + 1)))
endmodule
