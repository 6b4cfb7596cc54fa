// Stands in for the slots, each of which is a model of its own behind the bridge.
//
// A slot's outputs depend only on its registers. So at a clock edge it is enough to hand it the
// inputs, clock it, and register its new outputs here. An idle slot is not clocked at all.
module dpi_slots
  import regs_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic   clk_i,
    input logic   rst_i,
    input chandle bridge_i,
    input cycle_t now_i,
    input logic   never_skip_i,

    slot_bus_if.slots slots,

    output logic   idle_o,
    output cycle_t wake_at_o
);
  import "DPI-C" function int unsigned nica_loaded_slots(chandle bridge);
  import "DPI-C" function void nica_deliver(chandle bridge, int slot, bit direction,
                                            bit [$bits(beat_t)-1:0] beat,
                                            bit [$bits(meta_t)-1:0] meta);
  import "DPI-C" function longint unsigned nica_clock_slot(chandle bridge, int slot, bit reset,
                                                           bit [$bits(slot_control_t)-1:0] control);
  import "DPI-C" function void nica_offered_beat(chandle bridge, int slot, bit direction,
                                                 output bit [$bits(beat_t)-1:0] beat);
  import "DPI-C" function void nica_offered_packet(chandle bridge, int slot, bit direction,
                                                   output bit [$bits(emitted_t)-1:0] packet);
  import "DPI-C" function longint unsigned nica_earliest_wake(chandle bridge);

  function automatic beat_t offered_beat(int slot, direction_e direction);
    nica_offered_beat(bridge_i, slot, direction, offered_beat);
  endfunction

  function automatic emitted_t offered_packet(int slot, direction_e direction);
    nica_offered_packet(bridge_i, slot, direction, offered_packet);
  endfunction

  // A slot's next beat is fetched when the last was taken, and its packet when that one ended.
  function automatic logic is_taken(slot_t slot, direction_e direction);
    return slots.control.take[direction] == {slot, 1'b1};
  endfunction

  slot_mask_t busy_q;
  class_mask_t [1:0] uncongested_q;
  cycle_t wake_at_q;

  // `now` reaches an ikernel through a register, so its slot must run a cycle early.
  assign wake_at_o = wake_at_q == NEVER || wake_at_q == '0 ? wake_at_q : wake_at_q - 1;
  assign idle_o = busy_q == '0 && uncongested_q == slots.control.uncongested;

  always_ff @(posedge clk_i) begin
    automatic slot_mask_t awake = busy_q;

    if (rst_i) slots.loaded <= slot_mask_t'(nica_loaded_slots(bridge_i));
    if (rst_i || never_skip_i || now_i >= wake_at_o || uncongested_q != slots.control.uncongested) begin
      awake = '1;
    end
    uncongested_q <= slots.control.uncongested;

    if (slots.control.bus.valid) begin
      for (int s = 0; s < CARD_SLOTS; s++) awake[s] |= addresses_slot(slots.control.bus.address, 3'(s));
    end
    if (!rst_i && slots.control.delivery[TO_HOST] != '0) begin
      automatic slot_t slot = slots.control.delivery[TO_HOST].slot;
      nica_deliver(bridge_i, int'(slot), TO_HOST, slots.n2h_beat, slots.n2h_meta);
      awake[slot] = 1'b1;
    end
    if (!rst_i && slots.control.delivery[TO_NET] != '0) begin
      automatic slot_t slot = slots.control.delivery[TO_NET].slot;
      nica_deliver(bridge_i, int'(slot), TO_NET, slots.h2n_beat, slots.h2n_meta);
      awake[slot] = 1'b1;
    end
    awake &= slot_mask_t'(rst_i ? nica_loaded_slots(bridge_i) : 32'(slots.loaded));

    if (rst_i) begin
      busy_q <= '0;
      slots.n2h_offering <= '0;
      slots.h2n_offering <= '0;
    end
    slots.response <= '0;

    if (awake != '0) begin
      for (int s = 0; s < CARD_SLOTS; s++) begin
        if (awake[s]) begin
          automatic slot_status_t status = slot_status_t'(nica_clock_slot(bridge_i, s, rst_i, slots.control));
          busy_q[s] <= !status.idle;
          if (status.bus.valid) slots.response <= status.bus;

          slots.n2h_offering[s] <= status.offering[TO_HOST];
          if (status.offering[TO_HOST] && (!slots.n2h_offering[s] || is_taken(3'(s), TO_HOST))) begin
            if (!slots.n2h_offering[s] || slots.n2h_beats[s].last) begin
              slots.n2h_packets[s] <= offered_packet(s, TO_HOST);
            end
            slots.n2h_beats[s] <= offered_beat(s, TO_HOST);
          end

          slots.h2n_offering[s] <= status.offering[TO_NET];
          if (status.offering[TO_NET] && (!slots.h2n_offering[s] || is_taken(3'(s), TO_NET))) begin
            if (!slots.h2n_offering[s] || slots.h2n_beats[s].last) begin
              slots.h2n_packets[s] <= offered_packet(s, TO_NET);
            end
            slots.h2n_beats[s] <= offered_beat(s, TO_NET);
          end
        end
      end
      wake_at_q <= nica_earliest_wake(bridge_i);
    end else if (rst_i) begin
      wake_at_q <= NEVER;
    end
  end
endmodule
