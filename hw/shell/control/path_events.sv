// Tells what happened in one direction of the shell in the last cycle, if that was watched.
module path_events
  import regs_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic watched_i,

    input logic       in_valid_i,
    input logic       in_ready_i,
    input logic       in_last_i,
    input packet_id_t in_id_i,

    input logic     judged_i,
    input outcome_e outcome_i,
    input frame_t   judged_frame_i,

    input logic   built_i,
    input class_t built_class_i,
    input frame_t built_frame_i,

    input logic    started_i,
    input class_t  started_class_i,
    input length_t started_length_i,

    input logic       out_valid_i,
    input logic       out_ready_i,
    input logic       out_last_i,
    input packet_id_t out_id_i,

    output path_events_t events_o
);
  logic in_frame_q, held_q, stalled_q;

  always_ff @(posedge clk_i) begin
    if (watched_i) begin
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
      events_o.entered <= mention(in_id_i, '0, '0);
      events_o.judged <= mention(judged_frame_i.id, judged_frame_i.length, BYPASS_CLASS);
      events_o.built <= mention(built_frame_i.id, built_frame_i.length, built_class_i);
      events_o.sent <= mention(out_id_i, started_length_i, started_class_i);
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
endmodule
