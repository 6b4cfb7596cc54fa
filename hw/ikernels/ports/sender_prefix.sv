// Puts 32 bytes before each ring message, which say where its datagram came from: the source port
// and address in network byte order, then zeros. Datagrams pass unchanged. A message whose payload
// is over MAX_PREFIXED_BYTES becomes too long, and the shell drops it.
//
// A message's last beat moves only once all of it has left, so may_send() stays exact.
module sender_prefix
  import stream_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // From the ikernel, and on to the shell
    packet_out_if.shell   in,
    packet_out_if.ikernel out
);
  localparam count_t HALF = count_t'(BEAT_BYTES / 2);
  typedef logic [8*HALF-1:0] half_t;

  half_t carry_q;
  logic first_q, to_ring_q, spilling_q;
  logic to_ring, spills;

  assign to_ring = first_q ? in.meta.ring != '0 : to_ring_q;
  assign spills = to_ring && in.beat.last && in.beat.bytes > HALF && !spilling_q;

  assign out.valid = in.valid;
  assign out.meta = in.meta;
  assign in.ready = out.ready && !spills;

  always_comb begin
    out.beat = in.beat;
    if (to_ring) begin
      out.beat.data = {half_t'(in.beat.data), carry_q};
      if (first_q) begin
        out.beat.data[$bits(half_t)-1:0] =
            half_t'({net_pkg::swap32(in.meta.source_ip), net_pkg::swap16(in.meta.source_port)});
      end
      out.beat.last = in.beat.last && !spills;
      if (spilling_q) out.beat.bytes = in.beat.bytes - HALF;
      else out.beat.bytes = out.beat.last ? in.beat.bytes + HALF : count_t'(BEAT_BYTES);
    end
  end

  always_ff @(posedge clk_i) begin
    if (out.valid && out.ready) begin
      carry_q <= in.beat.data[$bits(half_t)+:$bits(half_t)];
      first_q <= out.beat.last;
      to_ring_q <= to_ring;
      spilling_q <= spills;
    end
    if (rst_i) begin
      first_q <= 1'b1;
      spilling_q <= 1'b0;
    end
  end
endmodule
