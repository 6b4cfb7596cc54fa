`include "assert.svh"

// For tests: does what the shipped ikernels never do. See ikernel.toml.
module rogue
  import bus_pkg::*;
  import ikernel_pkg::*;
  import rogue_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    packet_in_if.ikernel  from_net,
    packet_out_if.ikernel to_host,
    packet_in_if.ikernel  from_host,
    packet_out_if.ikernel to_net,
    register_if.ikernel   registers,
    dram_if.ikernel       dram,
    status_if.ikernel     status
);
  logic stall_q, stutter_q, spin_q, abandon_q;
  logic [3:0] break_q;
  logic [1:0] break_clear_q;
  ring_t ring_q;
  logic [15:0] port_q;
  logic [31:0] length_q, pause_q, busy_cycles_q, lie_q;

  always_ff @(posedge clk_i) begin
    if (registers.valid && registers.operation == WRITE) begin
      case (registers.address)
        REG_STALL: stall_q <= registers.data[0];
        REG_STUTTER: stutter_q <= registers.data[0];
        REG_RING_ID: ring_q <= ring_t'(registers.data);
        REG_PORT: port_q <= 16'(registers.data);
        REG_LENGTH: length_q <= registers.data;
        REG_PAUSE: pause_q <= registers.data;
        REG_BUSY_CYCLES: busy_cycles_q <= registers.data;
        REG_BREAK_STREAM: break_q <= registers.data[3:0];
        REG_BREAK_CLEAR: break_clear_q <= registers.data[1:0];
        REG_LIE: lie_q <= registers.data;
        REG_SPIN: spin_q <= registers.data[0];
        REG_ABANDON: abandon_q <= registers.data[0];
        default: ;
      endcase
    end
    if (rst_i || (registers.valid && registers.operation == CLEAR)) begin
      {stall_q, stutter_q, break_q, ring_q, port_q, length_q, pause_q, busy_cycles_q} <= '0;
      {lie_q, spin_q, abandon_q} <= '0;
    end
    if (rst_i) break_clear_q <= '0;
  end

  // The timer tests for equality, so it never fires if the simulator skips its cycle.
  logic asleep_q, wakes;
  cycle_t due_q;
  assign wakes = asleep_q && status.now == due_q;

  always_ff @(posedge clk_i) begin
    if (from_net.valid && from_net.ready && from_net.beat.last && pause_q != '0) begin
      asleep_q <= 1'b1;
      due_q <= status.now + cycle_t'(pause_q);
    end
    if (rst_i || wakes) asleep_q <= 1'b0;
  end

  logic [31:0] countdown_q;

  always_ff @(posedge clk_i) begin
    if (countdown_q != '0) countdown_q <= countdown_q - 1;
    if (from_net.valid && from_net.ready) countdown_q <= lie_q;
    if (rst_i) countdown_q <= '0;
  end

  logic open;
  assign open = !stall_q && !(stutter_q && ^status.now[6:0]);

  rogue_lane u_inbound (
      .clk_i,
      .rst_i,
      .open_i(open && !asleep_q),
      .break_i(break_q[3] ? '0 : break_q[2:0]),
      .ring_i(ring_q),
      .port_i(port_q),
      .length_i(length_q),
      .in(from_net),
      .out(to_host)
  );

  rogue_lane u_outbound (
      .clk_i,
      .rst_i,
      .open_i(open),
      .break_i(break_q[3] ? break_q[2:0] : '0),
      .ring_i(ring_q),
      .port_i(port_q),
      .length_i(length_q),
      .in(from_host),
      .out(to_net)
  );

  logic requested_q;
  logic [31:0] waited_q, flood_q;
  instance_t flooder_q;

  assign dram.request_valid = flood_q != '0 ||
      (registers.valid && registers.address == REG_DRAM && !requested_q);
  assign dram.write = flood_q == '0 && registers.operation == WRITE;
  assign dram.owner = flood_q != '0 ? flooder_q : registers.owner;
  assign dram.address = '0;
  assign dram.write_data = stream_pkg::data_t'(registers.data);
  assign dram.write_bytes = '1;
  assign dram.response_ready = !abandon_q;

  always_ff @(posedge clk_i) begin
    if (dram.request_valid && dram.request_ready) requested_q <= 1'b1;
    if (rst_i || dram.response_valid) requested_q <= 1'b0;
    if (flood_q != '0 && dram.request_ready) flood_q <= flood_q - 1;
    if (registers.valid && registers.operation == WRITE && registers.address == REG_DRAM_FLOOD) begin
      flood_q   <= registers.data;
      flooder_q <= registers.owner;
    end
    if (rst_i) flood_q <= '0;
    waited_q <= registers.valid && !registers.reply.done && !rst_i ? waited_q + 1 : '0;
  end

  always_comb begin
    registers.reply = '0;
    case (registers.address)
      REG_SLOW: if (waited_q == busy_cycles_q) registers.reply = reply(busy_cycles_q);
      REG_DRAM:
      if (dram.response_valid) registers.reply = dram.error ? REFUSED : reply(dram.read_data[31:0]);
      default: registers.reply = registers.operation == READ ? REFUSED : reply('0);
    endcase
    if (registers.operation == CLEAR && break_clear_q != '0) begin
      registers.reply = break_clear_q[0] ? REFUSED : '0;
    end
  end

  always_comb begin
    status.events = '0;
    status.events[EVENT_WOKE] = wakes || countdown_q == 1;
    status.events[EVENT_DRAM_ERRORS] = dram.response_valid && dram.error;
  end

  assign status.uuid = UUID;
  assign status.idle = !spin_q &&
      waited_q == '0 && !(stutter_q && (from_net.valid || from_host.valid));
  assign status.wake_at = asleep_q ? due_q : NEVER;

  `DEBUG_ASSERT(the_rogue_keeps_its_promise,
                registers.valid && registers.operation == WRITE ->
                registers.address != REG_BREAK_PROMISE)
endmodule
