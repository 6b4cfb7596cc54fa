// For tests: tries for any memory and any ring, in any instance's name. See ikernel.toml.
module burglar
  import bus_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import burglar_pkg::*;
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
  // The start of a payload, last field first. A write stores the payload itself.
  typedef struct packed {
    logic [15:0] repeats;  // more requests, of which only the last is answered
    logic [63:0] bytes;
    logic [31:0] address;
    logic [7:0]  stride;   // between the repeats
    logic [7:0]  ring;
    logic [7:0]  owner;
    logic [7:0]  write;
  } order_t;

  /* verilator lint_off UNUSEDSIGNAL */  // the fields are whole bytes
  order_t order;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [15:0] repeated_q;
  logic ends, hoard_q;
  logic [31:0] log_words_q;

  assign order = order_t'(from_net.beat.data);
  assign ends = repeated_q == order.repeats;
  assign from_net.ready = !from_net.first || (dram.request_ready && ends);

  assign dram.request_valid = from_net.valid && from_net.first;
  assign dram.write = order.write[0];
  assign dram.owner = instance_t'(order.owner);
  assign dram.address = 25'(order.address) + 25'(repeated_q) * 25'(order.stride);
  assign dram.write_data = from_net.beat.data;
  assign dram.write_bytes = order.bytes;

  // There is room for more than the shell lets be outstanding.
  meta_t metas[256];
  logic answered[256];
  logic [7:0] head_q, tail_q;

  always_ff @(posedge clk_i) begin
    if (dram.request_valid && dram.request_ready) begin
      automatic meta_t meta = from_net.meta;
      meta.owner = dram.owner;
      meta.ring = ring_t'(order.ring);
      metas[tail_q] <= meta;
      answered[tail_q] <= ends;
      tail_q <= tail_q + 1'b1;
      repeated_q <= ends ? '0 : repeated_q + 1'b1;
    end
    if (dram.response_valid && dram.response_ready) head_q <= head_q + 1'b1;
    if (registers.valid && registers.operation == WRITE) begin
      if (registers.address == REG_HOARD) hoard_q <= registers.data[0];
      if (registers.address == REG_LOG_WORDS) log_words_q <= registers.data;
    end
    if (rst_i) {head_q, tail_q, repeated_q, hoard_q, log_words_q} <= '0;
  end

  assign dram.response_ready = to_host.ready && !hoard_q;
  assign to_host.valid = dram.response_valid && answered[head_q] && !hoard_q;
  assign to_host.meta = metas[head_q];
  assign to_host.beat = '{
      last: 1'b1,
      bytes: dram.error ? '0 : count_t'(BEAT_BYTES),
      data: dram.read_data
  };

  always_comb begin
    case (registers.address)
      REG_LOG_WORDS: registers.reply = reply(log_words_q);
      REG_HOARD: registers.reply = reply(32'(hoard_q));
      default: registers.reply = registers.operation == CLEAR ? reply('0) : REFUSED;
    endcase
  end

  assign status.uuid = UUID;
  assign status.events = '0;
  assign status.idle = 1'b1;
  assign status.wake_at = NEVER;

  forward u_outbound (.in(from_host), .out(to_net));
endmodule
