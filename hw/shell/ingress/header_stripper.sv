// Turns frames into payloads for a slot, without the headers and without any trailer.
// Each beat waits here for the next, which holds the rest of its payload beat.
module header_stripper
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input logic        valid_i,
    input logic        first_i,
    input logic        last_i,
    input data_t       data_i,
    input meta_t       meta_i,
    /* verilator lint_off UNUSEDSIGNAL */  // the action is what brought the frame here
    input flow_match_t match_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic        sound_i,  // with the last beat: the frame has passed every check
    input class_mask_t backlogged_i,

    output delivery_t delivery_o,
    output beat_t     beat_o,
    output meta_t     meta_o,  // with the commit
    output logic      idle_o
);
  localparam int unsigned UNTAGGED = 8 * 32'(net_pkg::udp_payload_offset(1'b0));
  localparam int unsigned TAGGED = 8 * 32'(net_pkg::udp_payload_offset(1'b1));

  logic held_q, last_q, sound_q, in_payload_q;
  logic [$bits(data_t)-1:UNTAGGED] tail_q;
  length_t left_q;
  meta_t meta_q;
  slot_t slot_q;

  assign idle_o = !(held_q && last_q) && delivery_o == '0;

  always_ff @(posedge clk_i) begin
    delivery_o <= '0;
    if (held_q && (last_q || valid_i)) begin
      delivery_o <= '{
          slot: slot_q,
          push: in_payload_q,
          commit: last_q && sound_q,
          discard: last_q && !sound_q,
          backlogged: last_q && backlogged_i[class_of(meta_q.owner)]
      };
      if (in_payload_q) begin
        automatic data_t data;
        if (meta_q.has_tag) data = {data_i[TAGGED-1:0], tail_q[$bits(data_t)-1:TAGGED]};
        else data = {data_i[UNTAGGED-1:0], tail_q};
        beat_o.data  <= truncate(data, beat_bytes(left_q));
        beat_o.bytes <= beat_bytes(left_q);
        beat_o.last  <= fits_beat(left_q);
      end
      if (last_q) meta_o <= meta_q;
      if (fits_beat(left_q)) in_payload_q <= 1'b0;
      left_q <= after_beat(left_q);
      held_q <= 1'b0;
    end

    if (valid_i) begin
      held_q  <= 1'b1;
      tail_q  <= data_i[$bits(data_t)-1:UNTAGGED];
      last_q  <= last_i;
      sound_q <= sound_i;
      if (first_i) begin
        meta_q <= meta_i;
        meta_q.flow <= match_i.flow;
        meta_q.owner <= match_i.rule.owner;
        slot_q <= match_i.rule.slot;
        left_q <= meta_i.length;
        in_payload_q <= 1'b1;
      end
    end

    if (rst_i) begin
      held_q <= 1'b0;
      delivery_o <= '0;
    end
  end
endmodule
