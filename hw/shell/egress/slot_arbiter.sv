// Takes whole payloads from the slots in turn, passing over those whose class has no room.
module slot_arbiter
  import regs_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  slot_mask_t  offering_i,
    input  beat_t       beats_i   [CARD_SLOTS],
    input  emitted_t    packets_i [CARD_SLOTS],
    input  class_mask_t room_i,
    output take_t       take_o,

    output logic     valid_o,
    input  logic     ready_i,
    output beat_t    beat_o,
    output emitted_t packet_o
);
  logic in_packet_q;
  slot_t slot_q;

  slot_mask_t eligible;

  always_comb begin
    eligible = '0;
    take_o = '0;
    if (offering_i != '0 && (!valid_o || ready_i)) begin
      if (in_packet_q) begin
        take_o = '{slot: slot_q, valid: offering_i[slot_q]};
      end else begin
        for (int slot = 0; slot < CARD_SLOTS; slot++) begin
          if (offering_i[slot]) eligible[slot] = room_i[class_of(packets_i[slot].meta.owner)];
        end
        take_o.slot  = round_robin_pkg::next_request(8'(eligible), slot_q + 1'b1);
        take_o.valid = eligible != '0;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!valid_o || ready_i) valid_o <= take_o.valid;
    if (take_o.valid) begin
      if (!in_packet_q) packet_o <= packets_i[take_o.slot];
      beat_o <= beats_i[take_o.slot];
      in_packet_q <= !beats_i[take_o.slot].last;
      slot_q <= take_o.slot;
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      in_packet_q <= 1'b0;
      slot_q <= '0;
    end
  end
endmodule
