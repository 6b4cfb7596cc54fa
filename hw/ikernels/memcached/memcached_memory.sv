// Shares the DRAM port between the store and the lookup, and says where each word that is read
// belongs. Whoever reads must have room for the word. One that is out of bounds reads as zeros,
// which is no entry.
module memcached_memory
  import memcached_types_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    memcached_access_if.memory store,
    memcached_access_if.memory lookup,
    dram_if.ikernel            dram,

    output destination_e destination_o,
    output logic         idle_o
);
  localparam int unsigned OUTSTANDING = 128;

  logic lookups_turn, full, moves, responds;
  logic [$clog2(OUTSTANDING):0] outstanding_q;
  destination_e asked, answered;

  memcached_turns u_turns (
      .*,
      .wants_i({lookup.valid, store.valid}),
      .turn_o(lookups_turn),
      .moves_i(moves),
      .last_i(lookups_turn ? lookup.last : store.last)
  );

  assign asked = lookups_turn ? lookup.destination : store.destination;
  assign dram.request_valid = !full && (lookups_turn ? lookup.valid : store.valid);
  assign dram.write = asked == NOWHERE;
  assign dram.owner = lookups_turn ? lookup.owner : store.owner;
  assign dram.address = lookups_turn ? lookup.address : store.address;
  assign dram.write_data = store.data;
  assign dram.write_bytes = store.bytes;
  assign store.ready = dram.request_ready && !full && !lookups_turn;
  assign lookup.ready = dram.request_ready && !full && lookups_turn;
  assign moves = dram.request_valid && dram.request_ready;

  memcached_fifo #(.value_t(destination_e), .DEPTH(OUTSTANDING)) u_destinations (
      .*,
      .push_i(moves),
      .value_i(asked),
      .full_o(full),
      .valid_o(dram.response_ready),
      .value_o(answered),
      .pop_i(responds)
  );

  assign responds = dram.response_valid && dram.response_ready;
  assign destination_o = responds ? answered : NOWHERE;
  assign idle_o = outstanding_q == '0;

  always_ff @(posedge clk_i) begin
    if (moves != responds) outstanding_q <= moves ? outstanding_q + 1'b1 : outstanding_q - 1'b1;
    if (rst_i) outstanding_q <= '0;
  end
endmodule
