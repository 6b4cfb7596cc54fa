// Decides each frame's fate, in a pipeline that never stalls.
//
// The verdict needs the whole frame, so its beats go both to the bypass queue and, if the headers
// and the flow allow, to a slot. With the last beat at most one of the two is told to keep them.
module ingress
  import regs_pkg::*;
  import stream_pkg::*;
  import net_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input logic        enable_i,
    input slot_mask_t  loaded_i,
    input class_mask_t backlogged_i,

    input logic  valid_i,
    input axis_t axis_i,

    output logic   bypass_push_o,
    output beat_t  bypass_beat_o,
    output logic   bypass_commit_o,
    output logic   bypass_discard_o,
    output frame_t bypass_frame_o,
    input  logic   bypass_overflow_i,

    output delivery_t delivery_o,
    output beat_t     delivery_beat_o,
    output meta_t     delivery_meta_o,

    output logic     judged_o,  // a cycle after the last beat has gone to the queues
    output census_e  census_o,
    output outcome_e outcome_o,
    output frame_t   judged_frame_o,

    input  access_t flow_access_i,
    output reply_t  flow_reply_o,
    output logic    idle_o
);
  // Stage 1: received.
  logic valid1;
  received_t received1;
  packet_id_t id1;

  receiver u_receiver (
      .clk_i,
      .rst_i,
      .valid_i,
      .axis_i,
      .valid_o(valid1),
      .received_o(received1),
      .id_o(id1)
  );

  // Stage 2: parsed.
  logic valid2, idle2;
  received_t received2;
  header_t header2;
  finding_t finding4;

  delay #(.value_t(received_t)) u_beside_parser (
      .clk_i,
      .rst_i,
      .valid_i(valid1),
      .value_i(received1),
      .valid_o(valid2),
      .value_o(received2),
      .idle_o (idle2)
  );

  parser u_parser (
      .clk_i,
      .enable_i,
      .valid_i (valid1 && received1.first),
      .data_i  (received1.beat.data),
      .bytes_i (received1.length),
      .id_i    (id1),
      .header_o(header2),
      .finding_o(finding4)
  );

  // Stages 3 to 7: looked up and checked.
  localparam int unsigned LOOKUP_CYCLES = 5;

  logic valid, first, beats_idle, header_idle, table_idle, bad_udp_checksum;
  /* verilator lint_off UNUSEDSIGNAL */  // some fields were for the stages before
  received_t received;
  header_t header;
  /* verilator lint_on UNUSEDSIGNAL */
  finding_t finding5, finding6, finding;
  flow_match_t match;

  delay #(.value_t(received_t), .CYCLES(LOOKUP_CYCLES)) u_beside_lookup (
      .clk_i,
      .rst_i,
      .valid_i(valid2),
      .value_i(received2),
      .valid_o(valid),
      .value_o(received),
      .idle_o (beats_idle)
  );

  delay #(.value_t(header_t), .CYCLES(LOOKUP_CYCLES)) u_header (
      .clk_i,
      .rst_i,
      .valid_i(valid2 && received2.first),
      .value_i(header2),
      .valid_o(first),
      .value_o(header),
      .idle_o (header_idle)
  );

  always_ff @(posedge clk_i) begin
    finding  <= finding6;
    finding6 <= finding5;
    finding5 <= finding4;
  end

  flow_table u_flow_table (
      .clk_i,
      .rst_i,
      .lookup_i(valid2 && received2.first && header2.is_candidate),
      .key_i({
        header2.meta.source_ip,
        header2.meta.destination_ip,
        header2.meta.source_port,
        header2.meta.destination_port
      }),
      .match_o(match),
      .access_i(flow_access_i),
      .reply_o(flow_reply_o),
      .idle_o(table_idle)
  );

  udp_checker u_udp_checker (
      .clk_i,
      .valid_i(valid2 && header2.is_candidate && header2.has_udp_checksum),
      .first_i(received2.first),
      .data_i(received2.beat.data),
      .has_tag_i(header2.meta.has_tag),
      .datagram_end_i(header2.datagram_end),
      .bad_o(bad_udp_checksum)
  );

  // What the flow says is known from the first beat on, and the verdict with the last.
  outcome_e by_flow, verdict;
  logic oversize, ends, bypasses;

  always_comb begin
    if (!valid || finding.outcome != STEERED || match.flow == '0) by_flow = BYPASS_NO_FLOW;
    else if (match.rule.action == 2'(FLOW_ACTION_DROP)) by_flow = DROPS_FLOW_RULE;
    else if (match.rule.action != 2'(FLOW_ACTION_IKERNEL)) by_flow = BYPASS_FLOW_RULE;
    else if (!1'(loaded_i >> match.rule.slot)) by_flow = DROPS_EMPTY_SLOT;
    else by_flow = STEERED;
  end

  assign oversize = received.length > MAX_FRAME_BYTES;
  assign ends = valid && received.beat.last;

  always_comb begin
    verdict  = DROPS_OVERSIZE;
    bypasses = 1'b0;
    if (ends && !oversize) begin
      bypasses = 1'b1;
      if (finding.outcome != STEERED && finding.outcome != BYPASS_ROCE) verdict = finding.outcome;
      else if (received.length < header.datagram_end) verdict = BYPASS_BAD_LENGTH;
      else if (finding.outcome == BYPASS_ROCE) verdict = BYPASS_ROCE;
      else if (bad_udp_checksum) verdict = BYPASS_BAD_UDP_CHECKSUM;
      else begin
        verdict  = by_flow;
        bypasses = by_flow == BYPASS_NO_FLOW || by_flow == BYPASS_FLOW_RULE;
      end
    end
  end

  assign bypass_push_o = valid && !oversize;
  assign bypass_beat_o = received.beat;
  assign bypass_commit_o = bypasses;
  assign bypass_discard_o = ends && !bypasses;
  assign bypass_frame_o = '{id: header.meta.id, length: padded(received.length)};

  always_ff @(posedge clk_i) begin
    judged_o <= ends && !rst_i;
    if (ends) begin
      census_o <= finding.census;
      outcome_o <= bypasses && bypass_overflow_i ? DROPS_OVERFLOW : verdict;
      judged_frame_o <= bypass_frame_o;
    end
  end

  logic stripper_idle;

  header_stripper u_header_stripper (
      .clk_i,
      .rst_i,
      .valid_i(by_flow == STEERED),
      .first_i(first),
      .last_i (received.beat.last),
      .data_i (received.beat.data),
      .meta_i (header.meta),
      .match_i(match),
      .sound_i(verdict == STEERED),
      .backlogged_i,
      .delivery_o,
      .beat_o (delivery_beat_o),
      .meta_o (delivery_meta_o),
      .idle_o (stripper_idle)
  );

  assign idle_o = !valid1 && idle2 && beats_idle && header_idle && table_idle && stripper_idle &&
      !judged_o;
endmodule
