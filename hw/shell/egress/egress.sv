`include "assert.svh"

// A queue for each traffic class, and the Ethernet port that they share.
module egress
  import regs_pkg::*;
  import stream_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic   bypass_push_i,
    input  beat_t  bypass_beat_i,
    input  logic   bypass_commit_i,
    input  logic   bypass_discard_i,
    input  frame_t bypass_frame_i,
    output logic   bypass_overflow_o,
    output logic   bypass_room_o,  // for one more beat at the port

    input  logic        built_valid_i,
    input  beat_t       built_beat_i,
    input  class_t      built_class_i,
    input  frame_t      built_frame_i,
    output class_mask_t room_o,  // for one more frame from a slot
    output class_mask_t uncongested_o,

    output logic  valid_o,
    input  logic  ready_i,
    output axis_t axis_o,

    output logic    started_o,
    output class_t  started_class_o,
    output length_t started_length_o,

    input  access_t arbiter_access_i,
    output reply_t  arbiter_reply_o,
    output logic    idle_o
);
  // The stages before a queue do not stall, so room is granted early enough for what they hold.
  localparam int unsigned BEATS_IN_FLIGHT = 16;
  localparam int unsigned MAX_FRAME_BEATS = 32'(net_pkg::MAX_FRAME_BYTES) / BEAT_BYTES + 1;

  class_mask_t waiting, overflow, queue_idle;
  beat_t beats[CARD_CLASSES];
  frame_t frames[CARD_CLASSES];

  logic in_frame_q, chosen, sends, arbiter_idle;
  class_t class_q, chosen_class, sending_class;

  assign sending_class = in_frame_q ? class_q : chosen_class;
  assign sends = (in_frame_q || chosen) && (!valid_o || ready_i);

  for (genvar c = 0; c < CARD_CLASSES; c++) begin : g_class
    localparam logic BYPASS = c == BYPASS_CLASS;
    logic push;
    logic [15:0] free;

    assign push = BYPASS ? bypass_push_i : built_valid_i && built_class_i == c;

    frame_queue #(.descriptor_t(frame_t), .BEATS(QUEUE_BEATS)) u_queue (
        .clk_i,
        .rst_i,
        .push_i(push),
        .beat_i(BYPASS ? bypass_beat_i : built_beat_i),
        .commit_i(BYPASS ? bypass_commit_i : push && built_beat_i.last),
        .discard_i(BYPASS && bypass_discard_i),
        .descriptor_i(BYPASS ? bypass_frame_i : built_frame_i),
        .overflow_o(overflow[c]),
        .free_o(free),
        .valid_o(waiting[c]),
        .ready_i(sends && sending_class == c),
        /* verilator lint_off PINCONNECTEMPTY */  // in_frame_q says the same for all queues
        .first_o(),
        /* verilator lint_on PINCONNECTEMPTY */
        .beat_o(beats[c]),
        .descriptor_o(frames[c]),
        .idle_o(queue_idle[c])
    );

    assign room_o[c] = free >= 16'(BYPASS ? BEATS_IN_FLIGHT : BEATS_IN_FLIGHT + MAX_FRAME_BEATS);
    assign uncongested_o[c] = BYPASS || free >= 16'(QUEUE_BEATS / 2);
  end

  assign bypass_overflow_o = overflow[BYPASS_CLASS];
  assign bypass_room_o = room_o[BYPASS_CLASS];

  assign started_o = sends && !in_frame_q;
  assign started_class_o = chosen_class;
  assign started_length_o = frames[chosen_class].length;

  class_arbiter u_arbiter (
      .clk_i,
      .rst_i,
      .waiting_i(waiting),
      .chosen_o(chosen),
      .class_o(chosen_class),
      .start_i(started_o),
      .length_i(started_length_o),
      .access_i(arbiter_access_i),
      .reply_o(arbiter_reply_o),
      .idle_o(arbiter_idle)
  );

  always_ff @(posedge clk_i) begin
    if (!valid_o || ready_i) valid_o <= sends;
    if (sends) begin
      axis_o.data <= beats[sending_class].data;
      axis_o.keep <= ~({BEAT_BYTES{1'b1}} << beats[sending_class].bytes);
      axis_o.last <= beats[sending_class].last;
      axis_o.user <= frames[sending_class].id;
      in_frame_q <= !beats[sending_class].last;
      class_q <= sending_class;
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      in_frame_q <= 1'b0;
    end
  end

  assign idle_o = waiting == '0 && queue_idle == '1 && !valid_o && arbiter_idle;

  `ASSERT(built_frames_always_fit, overflow[BYPASS_CLASS-1:0] == '0)
  `ASSERT(frames_leave_without_gaps, !in_frame_q || waiting[class_q])
endmodule
