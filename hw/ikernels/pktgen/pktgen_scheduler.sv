// Chooses the instance that sends the next copy, among the classes that are not congested.
//
// Classes take turns a packet at a time, which keeps all their queues filled and leaves their
// shares to the shell. Each class remembers whose turn it is among its own instances.
module pktgen_scheduler
  import regs_pkg::*;
  import ikernel_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Who could send
    input logic                      enable_i,
    input logic [CARD_INSTANCES-1:0] active_i,       // has copies to send
    input logic [  CARD_CLASSES-1:0] uncongested_i,

    // Who is to send next
    output logic      chosen_o,
    output instance_t owner_o,

    // A copy has begun
    input logic      copied_i,
    input instance_t owner_i,
    input logic      turn_ends_i
);
  typedef logic [CARD_INSTANCES-1:0] instances_t;
  typedef instances_t [CARD_CLASSES-1:0] members_t;

  function automatic members_t members_by_class();
    members_t members = '0;
    for (int i = 0; i < CARD_INSTANCES; i++) members[class_of(instance_t'(i))][i] = 1'b1;
    return members;
  endfunction

  localparam members_t MEMBERS = members_by_class();

  // The first active member at or after `start`, going round.
  function automatic instance_t next_member(instances_t members, instance_t start);
    instance_t first = '0, ahead = '0;
    logic any_ahead = 1'b0;
    for (int i = CARD_INSTANCES - 1; i >= 0; i--) begin
      if (members[i] && active_i[i]) begin
        first = instance_t'(i);
        if (first >= start) {any_ahead, ahead} = {1'b1, first};
      end
    end
    return any_ahead ? ahead : first;
  endfunction

  class_t class_turn_q;
  instance_t [CARD_CLASSES-1:0] turn_q;
  logic [CARD_CLASSES-1:0] eligible;
  class_t next_class;

  always_comb begin
    eligible = '0;
    next_class = '0;
    owner_o = '0;
    if (enable_i && active_i != '0) begin
      for (int c = 0; c < CARD_CLASSES; c++) begin
        eligible[c] = uncongested_i[c] && (active_i & MEMBERS[c]) != '0;
      end
      next_class = round_robin_pkg::next_request(eligible, class_turn_q);
      // A circuit for each class, so that none has to wait for that choice.
      for (int c = 0; c < BYPASS_CLASS; c++) begin
        if (next_class == class_t'(c)) owner_o = next_member(MEMBERS[c], turn_q[c]);
      end
    end
  end

  assign chosen_o = eligible != '0;

  always_ff @(posedge clk_i) begin
    if (copied_i) begin
      class_turn_q <= class_of(owner_i) + 1'b1;
      turn_q[class_of(owner_i)] <= owner_i + instance_t'(turn_ends_i);
    end
    if (rst_i) begin
      class_turn_q <= '0;
      turn_q <= '0;
    end
  end
endmodule
