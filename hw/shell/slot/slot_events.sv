// Tells what happened in a slot in the last cycle, if that was watched.
module slot_events
  import regs_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic watched_i,

    input logic n2h_arrives_i, n2h_consumes_i, n2h_emits_i, n2h_forwards_i,
    input logic h2n_arrives_i, h2n_consumes_i, h2n_emits_i, h2n_forwards_i,
    input arrival_e n2h_arrival_i, h2n_arrival_i,
    input emission_e n2h_verdict_i, h2n_verdict_i,
    input meta_t n2h_arriving_i, n2h_consumed_i, n2h_emitted_i, n2h_forwarded_i,
    input meta_t h2n_arriving_i, h2n_consumed_i, h2n_emitted_i, h2n_forwarded_i,
    input logic spends_last_i,
    input logic [SLOT_EVENTS-1:0] ikernel_i,

    output slot_events_t events_o
);
  // In the order of the lane's counters.
  function automatic logic [ARRIVAL_COUNT+EMISSION_COUNT+1:0] lane(
      logic arrives, arrival_e arrival, logic consumes, forwards, emits, emission_e verdict);
    return {
      EMISSION_COUNT'(emits) << verdict, forwards, consumes, ARRIVAL_COUNT'(arrives) << arrival
    };
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */  // addresses are nobody's business
  function automatic mention_t of(meta_t meta);
    return mention(meta.id, meta.length, class_of(meta.owner));
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  always_ff @(posedge clk_i) begin
    if (watched_i) begin
      automatic monitor_slot_lines_t lines = '{
          n2h: lane(n2h_arrives_i, n2h_arrival_i, n2h_consumes_i, n2h_forwards_i, n2h_emits_i,
                    n2h_verdict_i),
          h2n: lane(h2n_arrives_i, h2n_arrival_i, h2n_consumes_i, h2n_forwards_i, h2n_emits_i,
                    h2n_verdict_i),
          ring_out_of_credit: spends_last_i,
          ikernel: ikernel_i
      };
      events_o.lines <= lines_t'(lines);
      events_o.n2h <= '{
          arriving: of(n2h_arriving_i),
          consumed: of(n2h_consumed_i),
          emitted: of(n2h_emitted_i),
          forwarded: of(n2h_forwarded_i)
      };
      events_o.h2n <= '{
          arriving: of(h2n_arriving_i),
          consumed: of(h2n_consumed_i),
          emitted: of(h2n_emitted_i),
          forwarded: of(h2n_forwarded_i)
      };
    end
  end
endmodule
