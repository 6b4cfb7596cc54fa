`include "assert.svh"

// A queue of whole frames, each with a descriptor.
//
// The writer pushes beats, and then commits or discards them, at the earliest along with the last.
// It is never held back: a frame that does not fit is lost whole, which `overflow_o` tells during
// its commit. The reader sees only committed frames, from registers, at one beat every cycle.
module frame_queue
  import stream_pkg::*;
#(
    parameter type descriptor_t = logic,
    parameter int unsigned BEATS = 512  // a power of two
) (
    input logic clk_i,
    input logic rst_i,

    input  logic        push_i,
    input  beat_t       beat_i,
    input  logic        commit_i,
    input  logic        discard_i,
    input  descriptor_t descriptor_i,
    output logic        overflow_o,
    output logic [15:0] free_o,

    output logic        valid_o,
    input  logic        ready_i,
    output logic        first_o,
    output beat_t       beat_o,
    output descriptor_t descriptor_o,

    output logic idle_o  // nothing changes until the next push or transfer
);
  localparam int unsigned BITS = $clog2(BEATS);
  typedef logic [BITS:0] pointer_t;

  beat_t beats[BEATS];
  descriptor_t descriptors[BEATS];  // at the address of the frame's first beat
  pointer_t write_q, committed_q, read_q;
  logic overflow_q, started_q;

  pointer_t used;
  assign used = write_q - read_q;
  assign free_o = 16'(BEATS) - 16'(used);
  assign overflow_o = overflow_q || (push_i && used[BITS]);

  always_ff @(posedge clk_i) begin
    if (push_i && !overflow_o) begin
      beats[write_q[BITS-1:0]] <= beat_i;
      write_q <= write_q + 1'b1;
    end
    overflow_q <= overflow_o && !commit_i && !discard_i;
    if (commit_i && !overflow_o) begin
      descriptors[committed_q[BITS-1:0]] <= descriptor_i;
      committed_q <= write_q + pointer_t'(push_i);
    end else if (commit_i || discard_i) begin
      write_q <= committed_q;
    end
    if (rst_i) begin
      write_q <= '0;
      committed_q <= '0;
      overflow_q <= 1'b0;
    end
  end

  logic in_frame;
  assign in_frame = started_q && !beat_o.last;
  assign idle_o = valid_o || read_q == committed_q;

  always_ff @(posedge clk_i) begin
    if (!valid_o || ready_i) begin
      valid_o <= read_q != committed_q;
      if (read_q != committed_q) begin
        if (!in_frame) descriptor_o <= descriptors[read_q[BITS-1:0]];
        beat_o <= beats[read_q[BITS-1:0]];
        first_o <= !in_frame;
        read_q <= read_q + 1'b1;
        started_q <= 1'b1;
      end
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      read_q <= '0;
      started_q <= 1'b0;
    end
  end

  `ASSERT(committed_frame_has_a_beat, !commit_i || push_i || overflow_q || write_q != committed_q)
endmodule
