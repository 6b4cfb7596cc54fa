// Forwards each packet from the host, keeps it as its instance's template, and sends copies of it.
//
// Choosing takes one cycle before each packet. That still outruns the link at every size, and is
// no faster than the shell adds headers. So packets never pile up in the slot's output queue, where
// those of a class that has become congested would hold up the others.
module pktgen
  import stream_pkg::*;
  import ikernel_pkg::*;
  import pktgen_pkg::*;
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
  localparam int unsigned TEMPLATE_BYTES = 2048;

  typedef enum logic [1:0] {
    CHOOSING,
    FORWARDING,
    STARTING_COPY
  } state_e;

  state_e state_q;
  instance_t owner_q, next_owner;
  logic [regs_pkg::CARD_INSTANCES-1:0] active;
  logic [15:0] copy_number;
  logic chooses, copy_is_due, host_was_last_q, turn_ends, fits, repeats;
  logic forwards, keeps, copies, reading, can_start, copy_valid;
  length_t template_wire_bytes;
  beat_t copy_beat;
  meta_t copy_meta;

  // A register access takes the contexts for its cycle.
  assign chooses = state_q == CHOOSING && !reading;
  assign from_host.ready = state_q == FORWARDING && !registers.valid && !copy_valid && to_net.ready;
  assign forwards = from_host.valid && from_host.ready;
  assign keeps = forwards && from_host.first;
  assign fits = from_host.meta.length <= length_t'(TEMPLATE_BYTES);
  assign copies = state_q == STARTING_COPY && !registers.valid && can_start && active[owner_q];

  always_ff @(posedge clk_i) begin
    case (state_q)
      CHOOSING: begin
        // The host's packet does not wait for its class, since other classes' are behind it.
        if (chooses && from_host.valid && !(host_was_last_q && copy_is_due)) begin
          state_q <= FORWARDING;
          owner_q <= from_host.meta.owner;
          host_was_last_q <= 1'b1;
        end else if (copy_is_due) begin
          state_q <= STARTING_COPY;
          owner_q <= next_owner;
          host_was_last_q <= 1'b0;
        end
      end
      FORWARDING: if (forwards && from_host.beat.last) state_q <= CHOOSING;
      default: if (copies || !active[owner_q]) state_q <= CHOOSING;
    endcase
    if (rst_i) begin
      state_q <= CHOOSING;
      host_was_last_q <= 1'b0;
    end
  end

  pktgen_scheduler u_scheduler (
      .clk_i,
      .rst_i,
      .enable_i(chooses),
      .active_i(active),
      .uncongested_i(status.may_send.uncongested[TO_NET]),
      .chosen_o(copy_is_due),
      .owner_o(next_owner),
      .copied_i(copies),
      .owner_i(owner_q),
      .turn_ends_i(turn_ends)
  );

  pktgen_contexts u_contexts (
      .clk_i,
      .rst_i,
      .registers,
      .owner_i(owner_q),
      .forwarded_i(keeps),
      .fits_i(fits),
      .copied_i(copies),
      .wire_bytes_i(template_wire_bytes),
      .repeats_o(repeats),
      .copy_number_o(copy_number),
      .turn_ends_o(turn_ends),
      .active_o(active)
  );

  pktgen_templates #(.BYTES(TEMPLATE_BYTES)) u_templates (
      .clk_i,
      .rst_i,
      .owner_i(owner_q),
      .wire_bytes_o(template_wire_bytes),
      .write_i(forwards && fits),
      .first_i(from_host.first),
      .data_i(from_host.beat.data),
      .meta_i(from_host.meta),
      .start_i(copies),
      .ip_id_i(copy_number),
      .can_start_o(can_start),
      .reading_o(reading),
      .valid_o(copy_valid),
      .ready_i(to_net.ready),
      .beat_o(copy_beat),
      .meta_o(copy_meta)
  );

  always_comb begin
    to_net.valid = copy_valid || forwards;
    if (copy_valid) begin
      to_net.beat = copy_beat;
      to_net.meta = copy_meta;
    end else begin
      to_net.beat = from_host.beat;
      to_net.meta = from_host.meta;
    end
  end

  always_comb begin
    status.events = '0;
    status.events[EVENT_COPIES] = copies;
    status.events[EVENT_TOO_LONG_TO_REPEAT] = keeps && repeats && !fits;
  end

  assign status.uuid = UUID;
  assign status.idle = state_q == CHOOSING && !copy_valid && !from_host.valid && active == '0;
  assign status.wake_at = NEVER;

  forward u_inbound (.in(from_net), .out(to_host));
  no_dram u_no_dram (.dram);
endmodule
