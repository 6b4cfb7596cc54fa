// Forwards every packet. With a ring, each payload from the network becomes one message.
module passthrough
  import bus_pkg::*;
  import ikernel_pkg::*;
  import passthrough_pkg::*;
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
  ring_t rings[regs_pkg::CARD_INSTANCES];
  logic ignore_credits[regs_pkg::CARD_INSTANCES];

  ring_t ring;
  logic moves, passes, passing_q;

  assign ring = rings[from_net.meta.owner];
  assign moves = from_net.valid && from_net.ready;
  assign passes = !from_net.first ? passing_q :
      ring == '0 || ignore_credits[from_net.meta.owner] ||
      may_send(status.may_send, TO_HOST, from_net.meta.owner, ring);

  always_ff @(posedge clk_i) begin
    if (moves) passing_q <= passes;
    if (rst_i) passing_q <= 1'b0;
  end

  assign from_net.ready = to_host.ready;
  assign to_host.valid = from_net.valid && passes;
  assign to_host.beat = from_net.beat;

  always_comb begin
    to_host.meta = from_net.meta;
    to_host.meta.ring = ring;
  end

  always_comb begin
    case (registers.address)
      REG_RING_ID: registers.reply = reply(32'(rings[registers.owner]));
      REG_IGNORE_CREDITS: registers.reply = reply(32'(ignore_credits[registers.owner]));
      default: registers.reply = registers.operation == CLEAR ? reply('0) : REFUSED;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (registers.valid && registers.operation != READ) begin
      automatic logic clear = registers.operation == CLEAR;
      if (clear || registers.address == REG_RING_ID) begin
        rings[registers.owner] <= clear ? '0 : ring_t'(registers.data);
      end
      if (clear || registers.address == REG_IGNORE_CREDITS) begin
        ignore_credits[registers.owner] <= !clear && registers.data[0];
      end
    end
  end

  always_comb begin
    status.events = '0;
    status.events[EVENT_DROPS_MAY_NOT_SEND] = moves && from_net.first && !passes;
  end

  assign status.uuid = UUID;
  assign status.idle = 1'b1;
  assign status.wake_at = NEVER;

  forward u_outbound (.in(from_host), .out(to_net));
  no_dram u_no_dram (.dram);
endmodule
