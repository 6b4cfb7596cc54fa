// Lists of values by falling count, as a systolic chain. A job visits one place in each cycle, and
// a stage's memory holds two places of every list, so a job may start every other cycle.
//
// An insertion carries its value and count from the front. It swaps them for any pair with a
// smaller count, and leaves what it carries in the first place that is empty or holds that value.
// A wipe empties the list. A peek brings the pair of place `key_i` out at the far end.
module cms_list #(
    parameter int unsigned PLACES = 256,
    localparam int unsigned LIST_BITS = $bits(ikernel_pkg::instance_t) + 1
) (
    input logic clk_i,
    input logic rst_i,

    // A job for one list: a wipe, a peek, or else an insertion
    input logic                 valid_i,
    input logic                 wipe_i,
    input logic                 peek_i,
    input logic [LIST_BITS-1:0] list_i,
    input logic [         31:0] key_i,
    input logic [         31:0] count_i,

    // The result of a peek
    output logic        peeked_o,
    output logic [31:0] value_o,
    output logic [31:0] count_o,
    output logic        idle_o
);
  localparam int unsigned STAGES = PLACES / 2;

  typedef struct packed {
    logic [31:0] value;
    logic [31:0] count;  // 0 in an empty place
  } pair_t;

  typedef struct packed {
    logic wipes;
    logic peeks;
    logic [LIST_BITS-1:0] which;
    logic [31:0] key;
  } job_t;

  // Of a stage's job: it has visited the first place, or both.
  typedef enum logic [1:0] {
    NONE,
    HALFWAY,
    THROUGH
  } progress_e;

  // Stage 0 has no places. It only gives the next one a cycle's notice, to read its memory in.
  for (genvar s = 0; s <= STAGES; s++) begin : g_stage
    /* verilator tracing_off */
    progress_e progress_q;
    /* verilator lint_off UNUSEDSIGNAL */  // little of the last one is wanted
    job_t job_q;
    /* verilator lint_on UNUSEDSIGNAL */
    pair_t carried_q;
    logic busy;  // this stage, or one before it

    if (s == 0) begin : g_entrance
      assign busy = progress_q != NONE;

      always_ff @(posedge clk_i) begin
        progress_q <= rst_i ? NONE : valid_i ? HALFWAY : progress_q == HALFWAY ? THROUGH : NONE;
        if (valid_i) begin
          job_q <= '{wipes: wipe_i, peeks: peek_i, which: list_i, key: key_i};
          carried_q <= wipe_i ? '0 : {key_i, count_i};
        end
      end
    end else begin : g_places
      // Each would use half of a block RAM, and the card cannot spare enough for both.
      (* ram_style = "block" *) logic [31:0] values[2**(LIST_BITS+1)];
      (* ram_style = "distributed" *) logic [31:0] counts[2**(LIST_BITS+1)];
      pair_t held_q;
      logic arrives;

      assign busy = progress_q != NONE || g_stage[s-1].busy;
      assign arrives = g_stage[s-1].progress_q == THROUGH;

      always_ff @(posedge clk_i) begin
        if (arrives || progress_q == HALFWAY) begin
          automatic job_t job = arrives ? g_stage[s-1].job_q : job_q;
          automatic pair_t carried = arrives ? g_stage[s-1].carried_q : carried_q;
          automatic logic ends = 1'b0;
          automatic logic stores = job.wipes;
          automatic logic takes = 1'b0;
          if (job.peeks) begin
            takes = job.key == 2 * s - 1 - 32'(arrives);
          end else if (!job.wipes) begin
            ends   = held_q.count == '0 || held_q.value == job.key;
            stores = ends || carried.count > held_q.count;
            takes  = stores;
          end
          if (stores) begin
            values[{job.which, !arrives}] <= carried.value;
            counts[{job.which, !arrives}] <= carried.count;
          end
          job_q <= job;
          carried_q <= takes ? held_q : carried;
          progress_q <= ends || rst_i ? NONE : arrives ? HALFWAY : THROUGH;
        end else begin
          progress_q <= NONE;
        end
        if (g_stage[s-1].progress_q != NONE) begin
          held_q.value <= values[{g_stage[s-1].job_q.which, arrives}];
          held_q.count <= counts[{g_stage[s-1].job_q.which, arrives}];
        end
      end
    end
    /* verilator tracing_on */
  end

  assign peeked_o = g_stage[STAGES].progress_q == THROUGH && g_stage[STAGES].job_q.peeks;
  assign {value_o, count_o} = g_stage[STAGES].carried_q;
  assign idle_o = !g_stage[STAGES].busy;
endmodule
