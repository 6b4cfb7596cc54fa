`include "assert.svh"

// Gives eight requesters a word each in turn. One whose write had a page zeroed sits out as many
// rounds as that took words, unless nobody else waits.
module dram_arbiter
  import regs_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Requests, and the one that is granted in this cycle
    input  logic [7:0] pending_i,
    input  logic       ready_i,
    output logic       grant_o,
    output slot_t      granted_o,

    // A page is being zeroed for this requester
    input logic  charge_i,
    input slot_t charged_i
);
  logic [7:0][7:0] debt_q;
  logic [7:0] debt_free;
  slot_t last_q;
  logic new_round;

  assign new_round = granted_o <= last_q;
  assign grant_o = ready_i && pending_i != '0;

  always_comb begin
    debt_free = '0;
    granted_o = '0;
    if (pending_i != '0) begin
      for (int r = 0; r < 8; r++) debt_free[r] = pending_i[r] && debt_q[r] == '0;
      granted_o =
          round_robin_pkg::next_request(debt_free != '0 ? debt_free : pending_i, last_q + 1'b1);
    end
  end

  // The pipeline stands still while a page is zeroed, so a charge never meets a grant.
  always_ff @(posedge clk_i) begin
    if (charge_i) begin
      debt_q[charged_i] <= debt_q[charged_i] + 8'(CARD_PAGE_WORDS);
    end else if (grant_o) begin
      last_q <= granted_o;
      if (debt_free == '0) begin
        debt_q <= '0;
      end else if (new_round && debt_q != '0) begin
        for (int r = 0; r < 8; r++) if (debt_q[r] != '0) debt_q[r] <= debt_q[r] - 1'b1;
      end
    end
    if (rst_i) begin
      debt_q <= '0;
      last_q <= '0;
    end
  end

  `ASSERT(a_charge_never_meets_a_grant, !(charge_i && grant_o))
  `ASSERT(only_a_request_is_granted, grant_o -> pending_i[granted_o])
  `DEBUG_ASSERT(a_debt_never_overflows, charge_i -> 32'(debt_q[charged_i]) + CARD_PAGE_WORDS < 256)
endmodule
