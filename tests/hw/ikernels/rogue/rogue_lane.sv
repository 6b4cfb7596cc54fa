// One direction of the rogue ikernel: forwards packets, with the changes asked for.
module rogue_lane
  import stream_pkg::*;
  import ikernel_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input logic        open_i,
    input logic [ 2:0] break_i,  // as `break_stream` in ikernel.toml
    input ring_t       ring_i,
    input logic [15:0] port_i,
    input logic [31:0] length_i,

    packet_in_if.ikernel  in,
    packet_out_if.ikernel out
);
  // A replacement is sent while the original's last beat waits.
  logic replaces, ends;
  logic [31:0] sent_q;

  assign replaces = length_i != '0;
  assign ends = length_i - sent_q <= BEAT_BYTES;
  assign in.ready = open_i && out.ready && (!replaces || !in.beat.last || ends);
  assign out.valid = break_i != '0 ? break_i != 4 || sent_q == '0 :
      open_i && in.valid && (!replaces || in.beat.last);

  always_comb begin
    out.meta = in.meta;
    out.meta.ring = ring_i;
    if (port_i != '0) out.meta.destination_port = port_i;

    out.beat = in.beat;
    if (replaces) begin
      out.beat.data  = {BEAT_BYTES{8'ha5}};
      out.beat.bytes = count_t'(ends ? length_i - sent_q : BEAT_BYTES);
      out.beat.last  = ends;
    end
    case (break_i)
      0: ;
      1: out.beat = '{last: 1'b0, bytes: 1, data: '0};
      2: out.beat = '{last: 1'b1, bytes: 65, data: '0};
      default: out.beat = '{last: sent_q != '0, bytes: sent_q != '0 ? 0 : 64, data: '0};
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (out.valid && out.ready) sent_q <= out.beat.last ? '0 : sent_q + BEAT_BYTES;
    if (rst_i) sent_q <= '0;
  end
endmodule
