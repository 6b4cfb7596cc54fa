// Returns each packet from the network to its sender. The answers share the way out with the
// host's own packets, taking turns a packet at a time.
module echo
  import bus_pkg::*;
  import ikernel_pkg::*;
  import echo_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Payloads from the network, and toward the host
    packet_in_if.ikernel  from_net,
    packet_out_if.ikernel to_host,

    // Payloads from the host, and toward the network
    packet_in_if.ikernel  from_host,
    packet_out_if.ikernel to_net,

    // The instances' registers and memory, and the state shared with the shell
    register_if.ikernel   registers,
    dram_if.ikernel       dram,
    status_if.ikernel     status
);
  // In the low byte of a sockperf header's flags.
  localparam int unsigned FROM_CLIENT_BIT = 8 * 9;
  localparam int unsigned WANTS_REPLY_BIT = 8 * 9 + 1;

  logic sockperf[regs_pkg::CARD_INSTANCES];

  logic hosts_turn, hosts_turn_q, in_packet_q;
  assign hosts_turn = in_packet_q ? hosts_turn_q :
      from_host.valid && !(from_net.valid && hosts_turn_q);
  assign from_host.ready = to_net.ready && hosts_turn;
  assign from_net.ready = to_net.ready && !hosts_turn;

  logic judges, is_sockperf, wanted, allowed, answering_q;
  assign judges = from_net.valid && from_net.ready && from_net.first;
  assign is_sockperf = sockperf[from_net.meta.owner];
  assign wanted = !is_sockperf || from_net.beat.data[WANTS_REPLY_BIT];
  assign allowed = may_send(status.may_send, TO_NET, from_net.meta.owner, '0);

  always_comb begin
    if (hosts_turn) begin
      to_net.valid = from_host.valid;
      to_net.meta = from_host.meta;
      to_net.beat = from_host.beat;
    end else begin
      to_net.valid = from_net.valid && (from_net.first ? wanted && allowed : answering_q);
      to_net.meta = reply_to(from_net.meta);
      to_net.beat = from_net.beat;
      if (from_net.first && is_sockperf) to_net.beat.data[FROM_CLIENT_BIT] = 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (judges) answering_q <= wanted && allowed;
    if (to_net.ready && (hosts_turn ? from_host.valid : from_net.valid)) begin
      hosts_turn_q <= hosts_turn;
      in_packet_q  <= !to_net.beat.last;
    end
    if (rst_i) begin
      hosts_turn_q <= 1'b0;
      in_packet_q  <= 1'b0;
    end
  end

  logic known;
  assign known = registers.address == REG_SOCKPERF || registers.operation == CLEAR;
  assign registers.reply = known ? reply(32'(sockperf[registers.owner])) : REFUSED;

  always_ff @(posedge clk_i) begin
    if (registers.valid && known && registers.operation != READ) begin
      sockperf[registers.owner] <= registers.operation == WRITE && registers.data[0];
    end
  end

  always_comb begin
    status.events = '0;
    status.events[EVENT_DROPS_NO_REPLY_WANTED] = judges && !wanted;
    status.events[EVENT_DROPS_MAY_NOT_SEND] = judges && wanted && !allowed;
  end

  assign status.uuid = UUID;
  assign status.idle = 1'b1;
  assign status.wake_at = NEVER;

  assign to_host.valid = 1'b0;
  assign to_host.beat = '0;
  assign to_host.meta = '0;
  no_dram u_no_dram (.dram);
endmodule
