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

    // The sources give their lines a cycle late, and only if they were watched.
    output logic        watching_o,
    input  lines_t      n2h_lines_i,
    input  lines_t      h2n_lines_i,
    input  slot_lines_t slot_lines_i,

    input  bus_request_t  bus_i,
    output bus_response_t bus_o,
    output logic          idle_o
);
  localparam int unsigned BITS = $clog2(MONITOR_ENTRIES);
  typedef logic [BITS-1:0] place_t;
  typedef lines_t [MONITOR_SOURCES-1:0] all_lines_t;

  typedef struct packed {
    logic [54:0] cycle;
    all_lines_t  lines;
  } entry_t;

  entry_t entries[MONITOR_ENTRIES];
  entry_t entry_q;
  all_lines_t select_q, trigger_q;
  logic starting_q, recording_q, triggered_q, full_q;
  logic [54:0] last_cycle_q;
  place_t next_q, after_q, since_q;

  assign watching_o = starting_q || recording_q;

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
        recording: watching_o,
        triggered: triggered_q,
        since_trigger: 14'(since_q),
        entries: full_q ? 16'(MONITOR_ENTRIES) : 16'(next_q)
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (watching_o) begin
      starting_q <= 1'b0;
      recording_q <= 1'b1;
      last_cycle_q <= 55'(now_i);
    end

    if (recording_q) begin
      automatic all_lines_t lines = {slot_lines_i, h2n_lines_i, n2h_lines_i};
      if ((lines & select_q) != '0) begin
        automatic logic triggers = (lines & select_q & trigger_q) != '0;
        entries[next_q] <= '{cycle: last_cycle_q, lines: lines & select_q};
        next_q <= next_q + 1'b1;
        if (next_q == '1) full_q <= 1'b1;
        if (triggers) triggered_q <= 1'b1;
        if (triggered_q) since_q <= since_q + 1'b1;
        if (triggered_q ? since_q + 1'b1 == after_q : triggers && after_q == '0) begin
          recording_q <= 1'b0;
        end
      end
    end

    bus_o <= '0;
    if (bus_i.valid && bus_i.address[31:8] == 24'(CARD_MONITOR_BASE >> 8)) begin
      automatic logic [31:0] offset = 32'(bus_i.address[7:0]);
      automatic logic [3:0] source = bus_i.address[5:2];
      automatic logic [31:0] row = 32'(source) < MONITOR_SOURCES ? offset & ~32'h3c : '0;
      automatic logic configures = bus_i.write && !watching_o;

      if (offset == MONITOR_ARM) begin
        bus_o <= answer(32'(watching_o));
        if (bus_i.write) begin
          starting_q  <= bus_i.data[0];
          recording_q <= 1'b0;
          if (bus_i.data[0]) {triggered_q, full_q, next_q, since_q} <= '0;
        end
      end else if (offset == MONITOR_STATUS) begin
        bus_o <= answer(status());
      end else if (offset == MONITOR_AFTER) begin
        bus_o <= answer(32'(after_q));
        if (configures) after_q <= place_t'(bus_i.data);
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
        entry_q <= entries[place_t'((full_q ? next_q : '0)+place_t'(bus_i.data))];
      end
    end

    if (rst_i) begin
      {starting_q, recording_q, triggered_q, full_q} <= '0;
      {next_q, after_q, since_q} <= '0;
      select_q  <= '0;
      trigger_q <= '0;
    end
  end
endmodule
