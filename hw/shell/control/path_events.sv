`include "assert.svh"

// Tells what happened in one direction of the shell in the last cycle, if that was monitored.
module path_events
  import regs_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic monitored_i,

    // The input port
    input logic       in_valid_i,
    input logic       in_ready_i,
    input logic       in_last_i,
    input packet_id_t in_id_i,

    // The ingress has decided where a frame goes
    input logic     judged_i,
    input outcome_e outcome_i,
    input frame_t   judged_frame_i,

    // A slot's frame has entered its class queue
    input logic   built_i,
    input class_t built_class_i,
    input frame_t built_frame_i,

    // A frame has begun to leave
    input logic    started_i,
    input class_t  started_class_i,
    input length_t started_length_i,

    // The output port
    input logic       out_valid_i,
    input logic       out_ready_i,
    input logic       out_last_i,
    input packet_id_t out_id_i,

    // A line for each event, and the packets that they concern
    output path_events_t events_o
);
  logic in_frame_q, held_q, stalled_q;

  always_ff @(posedge clk_i) begin
    if (monitored_i) begin
      automatic monitor_path_lines_t lines = '{
          outcome: 17'(judged_i) << outcome_i,
          sent: 8'(started_i) << started_class_i,
          built: built_i,
          entered: in_valid_i && in_ready_i && !in_frame_q,
          left: out_valid_i && out_ready_i && out_last_i,
          input_held: in_valid_i && !in_ready_i && !held_q,
          input_released: in_ready_i && held_q,
          output_stalled: out_valid_i && !out_ready_i && !stalled_q,
          output_resumed: out_ready_i && stalled_q
      };
      events_o.lines <= lines;
      events_o.entered <= packet_ref(in_id_i, '0, '0);
      events_o.judged <= packet_ref(judged_frame_i.id, judged_frame_i.length, BYPASS_CLASS);
      events_o.built <= packet_ref(built_frame_i.id, built_frame_i.length, built_class_i);
      events_o.sent <= packet_ref(out_id_i, started_length_i, started_class_i);
    end else begin
      events_o.lines <= '0;
    end

    if (in_valid_i) begin
      if (in_ready_i) in_frame_q <= !in_last_i;
      held_q <= !in_ready_i;
    end
    if (out_valid_i) stalled_q <= !out_ready_i;
    if (rst_i) {in_frame_q, held_q, stalled_q} <= '0;
  end

  `DEBUG_ASSERT(a_frame_starts_with_a_beat_at_the_port, started_i -> out_valid_i)
  `DEBUG_ASSERT(a_stall_ends_with_a_transfer, (held_q -> in_valid_i) && (stalled_q -> out_valid_i))
endmodule
