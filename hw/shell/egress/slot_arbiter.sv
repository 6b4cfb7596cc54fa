`include "assert.svh"

// Takes whole payloads from the slots in turn, passing over those whose class has no room.
// A taken beat appears on the slot bus in the next cycle, where `valid_o` and `ready_i` govern it.
module slot_arbiter
  import regs_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // What each slot offers, which class queues have room, and the beat that is taken
    input  offers_t     offers_i,
    input  class_mask_t room_i,
    output take_t       take_o,

    // The handshake for the beat on the slot bus
    output logic valid_o,
    input  logic ready_i,
    input  logic last_i
);
  logic started_q, in_packet, bus_free;
  slot_t slot_q;
  slot_mask_t eligible;

  assign in_packet = started_q && !last_i;
  assign bus_free = !valid_o || ready_i;

  always_comb begin
    eligible = '0;
    take_o = '0;
    if (offers_i != '0 && bus_free) begin
      if (in_packet) begin
        take_o = '{slot: slot_q, first: 1'b0, valid: 1'b1};
      end else begin
        for (int slot = 0; slot < CARD_SLOTS; slot++) begin
          if (offers_i[slot].valid) eligible[slot] = room_i[offers_i[slot].traffic_class];
        end
        take_o = '{
            slot: round_robin_pkg::next_request(8'(eligible), slot_q + 1'b1),
            first: 1'b1,
            valid: eligible != '0
        };
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (bus_free) valid_o <= take_o.valid;
    if (take_o.valid) begin
      started_q <= 1'b1;
      slot_q <= take_o.slot;
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      started_q <= 1'b0;
      slot_q <= '0;
    end
  end

  `DEBUG_ASSERT(only_an_offer_is_taken, take_o.valid -> offers_i[take_o.slot].valid)
  `DEBUG_ASSERT(a_slot_offers_a_payload_without_gaps, in_packet -> offers_i[slot_q].valid)
  `DEBUG_ASSERT(a_payload_begins_only_with_room,
                take_o.valid && take_o.first -> room_i[offers_i[take_o.slot].traffic_class])
endmodule
