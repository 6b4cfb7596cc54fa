`include "assert.svh"

// Records the shell's events on chip, around a trigger: `monitor` in registers.toml.
//
// An entry holds all the selected events of one cycle, so none is lost however many coincide, and
// a cycle without any takes no room. The memory is a ring, which keeps the latest entries.
module event_monitor
  import regs_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic   clk_i,
    input logic   rst_i,
    /* verilator lint_off UNUSEDSIGNAL */  // a stamp is shorter
    input cycle_t now_i,
    /* verilator lint_on UNUSEDSIGNAL */

    // Event lines, a cycle late. The sources drive them only while the monitor is armed
    output logic        armed_o,
    input  lines_t      n2h_lines_i,
    input  lines_t      h2n_lines_i,
    input  slot_lines_t slot_lines_i,

    // Register bus
    input  bus_request_t  bus_i,
    output bus_response_t bus_o,

    output logic idle_o  // there is no event to record
);
  localparam int unsigned BITS = $clog2(MONITOR_ENTRIES);
  typedef logic [BITS-1:0] index_t;
  typedef lines_t [MONITOR_SOURCES-1:0] all_lines_t;

  typedef struct packed {
    logic [54:0] cycle;
    all_lines_t  lines;
  } entry_t;

  entry_t entries[MONITOR_ENTRIES];
  entry_t entry_q;
  all_lines_t select_q, trigger_q;
  logic starting_q, recording_q, triggered_q, wrapped_q;
  logic [54:0] last_cycle_q;
  index_t write_index_q;
  index_t post_trigger_q, since_trigger_q;  // entries after the trigger: wanted, and recorded

  assign armed_o = starting_q || recording_q;

  always_comb begin
    idle_o = 1'b1;
    if (recording_q) idle_o = n2h_lines_i == '0 && h2n_lines_i == '0 && slot_lines_i == '0;
  end

  function automatic monitor_stamp_high_t stamp_high();
    stamp_high.cycle = entry_q.cycle[54:32];
    for (int s = 0; s < MONITOR_SOURCES; s++) stamp_high.sources[s] = entry_q.lines[s] != '0;
  endfunction

  function automatic monitor_status_t status();
    return '{
        recording: armed_o,
        triggered: triggered_q,
        since_trigger: 14'(since_trigger_q),
        entries: wrapped_q ? 16'(MONITOR_ENTRIES) : 16'(write_index_q)
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (armed_o) begin
      starting_q <= 1'b0;
      recording_q <= 1'b1;
      last_cycle_q <= 55'(now_i);
    end

    if (recording_q) begin
      automatic all_lines_t lines = {slot_lines_i, h2n_lines_i, n2h_lines_i};
      if ((lines & select_q) != '0) begin
        automatic logic triggers = (lines & select_q & trigger_q) != '0;
        automatic index_t since_trigger_d = since_trigger_q + index_t'(triggered_q);
        automatic logic triggered_d = triggered_q || triggers;
        entries[write_index_q] <= '{cycle: last_cycle_q, lines: lines & select_q};
        write_index_q <= write_index_q + 1'b1;
        if (write_index_q == '1) wrapped_q <= 1'b1;
        triggered_q <= triggered_d;
        since_trigger_q <= since_trigger_d;
        if (triggered_d && since_trigger_d == post_trigger_q) recording_q <= 1'b0;
      end
    end

    bus_o <= '0;
    if (bus_i.valid && bus_i.address[31:8] == 24'(CARD_MONITOR_BASE >> 8)) begin
      automatic logic [31:0] offset = 32'(bus_i.address[7:0]);
      automatic logic [3:0] source = bus_i.address[5:2];
      automatic logic [31:0] row = 32'(source) < MONITOR_SOURCES ? offset & ~32'h3c : '0;
      automatic logic configures = bus_i.write && !armed_o;

      if (offset == MONITOR_ARM) begin
        bus_o <= answer(32'(armed_o));
        if (bus_i.write) begin
          starting_q  <= bus_i.data[0];
          recording_q <= 1'b0;
          if (bus_i.data[0]) {triggered_q, wrapped_q, write_index_q, since_trigger_q} <= '0;
        end
      end else if (offset == MONITOR_STATUS) begin
        bus_o <= answer(status());
      end else if (offset == MONITOR_AFTER) begin
        bus_o <= answer(32'(post_trigger_q));
        if (configures) post_trigger_q <= index_t'(bus_i.data);
      end else if (offset == MONITOR_LOAD) begin
        bus_o <= answer('0);
      end else if (offset == MONITOR_STAMP_LOW) begin
        bus_o <= answer(entry_q.cycle[31:0]);
      end else if (offset == MONITOR_STAMP_HIGH) begin
        bus_o <= answer(stamp_high());
      end else if (row == MONITOR_LINES) begin
        bus_o <= answer(entry_q.lines[source]);
      end else if (row == MONITOR_SELECT) begin
        bus_o <= answer(select_q[source]);
        if (configures) select_q[source] <= bus_i.data;
      end else if (row == MONITOR_TRIGGER) begin
        bus_o <= answer(trigger_q[source]);
        if (configures) trigger_q[source] <= bus_i.data;
      end

      if (offset == MONITOR_LOAD && bus_i.write) begin
        entry_q <= entries[index_t'((wrapped_q ? write_index_q : '0)+index_t'(bus_i.data))];
      end
    end

    if (rst_i) begin
      {starting_q, recording_q, triggered_q, wrapped_q} <= '0;
      {write_index_q, post_trigger_q, since_trigger_q} <= '0;
      select_q  <= '0;
      trigger_q <= '0;
    end
  end

  `DEBUG_ASSERT(starting_ends_as_recording_begins, !(starting_q && recording_q))
  `DEBUG_ASSERT(nothing_is_counted_before_the_trigger, !triggered_q -> since_trigger_q == '0)
  `DEBUG_ASSERT(recording_stops_after_the_trigger,
                recording_q && triggered_q -> since_trigger_q < post_trigger_q)
endmodule
