// Deficit round robin over the traffic classes, charged in bytes on the wire.
//
// A class keeps its turn until it is in debt, and a round pays each debtor its quantum once no
// waiting class has credit. Because a frame is charged as it starts, rounds run while it is being
// sent. If the wire would still stand idle, a class may borrow; it pays for that in later rounds.
module class_arbiter
  import regs_pkg::*;
  import stream_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  class_mask_t waiting_i,
    output logic        chosen_o,
    output class_t      class_o,

    input logic    started_i,  // a frame began in the last cycle
    input class_t  started_class_i,
    input length_t length_i,

    input  access_t access_i,
    output reply_t  reply_o,
    output logic    idle_o
);
  localparam int WIRE_OVERHEAD_BYTES = 24;  // preamble, FCS and gap
  localparam int BORROW_LIMIT_BYTES = 16384;

  typedef logic signed [31:0] deficit_t;

  logic [CARD_CLASSES-1:0][15:0] quantum_q;
  deficit_t [CARD_CLASSES-1:0] deficit_q;
  class_mask_t in_credit_q, in_debt_q, at_limit_q;
  class_t turn_q;
  logic free_q;

  // A class that waits alone takes nothing from others, so it sends for free once at its limit.
  class_mask_t solvent, borrowers, candidates;
  assign solvent = waiting_i & ~in_debt_q;
  assign borrowers = (waiting_i & (waiting_i - 1'b1)) == '0 ? waiting_i : waiting_i & ~at_limit_q;
  assign candidates = solvent != '0 ? solvent : borrowers;
  assign chosen_o = candidates != '0;
  assign class_o = round_robin_pkg::next_request(candidates, turn_q);
  assign idle_o = (in_credit_q | in_debt_q) == '0;

  always_ff @(posedge clk_i) begin
    free_q <= (candidates & at_limit_q) != '0;
    if (started_i || !idle_o) begin
      automatic deficit_t cost = free_q ? 0 : deficit_t'(length_i) + WIRE_OVERHEAD_BYTES;
      automatic deficit_t charged = deficit_q[started_class_i] - cost;
      automatic class_mask_t started = class_mask_t'(started_i) << started_class_i;
      automatic class_mask_t debtors = charged < 0 ? in_debt_q | started : in_debt_q;
      automatic class_mask_t paid = (waiting_i & ~debtors) == '0 ? debtors : '0;
      automatic class_mask_t changed = started | paid | (in_credit_q & ~waiting_i);

      if (started_i) turn_q <= started_class_i + class_t'(charged < 0);
      for (int c = 0; c < CARD_CLASSES; c++) begin
        if (changed[c]) begin
          automatic deficit_t deficit = started[c] ? charged : deficit_q[c];
          if (paid[c]) deficit += deficit_t'(quantum_q[c] * ARBITER_QUANTUM_BYTES);
          if (!waiting_i[c] && deficit > 0) deficit = 0;  // an empty queue saves nothing up
          deficit_q[c]   <= deficit;
          in_credit_q[c] <= deficit > 0;
          in_debt_q[c]   <= deficit < 0;
          at_limit_q[c]  <= deficit < -BORROW_LIMIT_BYTES;
        end
      end
    end
    if (rst_i) begin
      deficit_q <= '0;
      in_credit_q <= '0;
      in_debt_q <= '0;
      at_limit_q <= '0;
      turn_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    reply_o <= '0;
    if (access_i.valid && !reply_o.done) begin
      automatic class_t c = class_t'((access_i.address - ARBITER_QUANTUM) / 2);
      automatic logic [31:0] register = access_i.address - 2 * c;
      automatic deficit_t deficit = deficit_q[c] >>> $clog2(ARBITER_QUANTUM_BYTES);
      reply_o <= REFUSED;
      if (!access_i.write) begin
        if (access_i.address == ARBITER_CLASSES) reply_o <= reply(CARD_CLASSES);
        if (register == ARBITER_QUANTUM) reply_o <= reply(32'(quantum_q[c]));
        if (register == ARBITER_DEFICIT) reply_o <= reply(deficit);
      end else if (register == ARBITER_QUANTUM && access_i.data inside {[1 : 32'hffff]}) begin
        quantum_q[c] <= 16'(access_i.data);
        reply_o <= reply('0);
      end
    end
    if (rst_i) quantum_q <= {CARD_CLASSES{16'(ARBITER_DEFAULT_QUANTUM)}};
  end
endmodule
