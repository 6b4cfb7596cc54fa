// Watches an ikernel's ports in simulation; docs/ikernels.md lists the rules. Breaking a contract
// is an error. A lack of progress harms only the ikernel's own users, so it gets one warning.
module ikernel_checker
  import regs_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_i,
    input  cycle_t now_i,
    input  logic   at_rest_i,  // only the register bus could keep the slot's clock running
    output logic   idle_o,

    // The ikernel's ports, which are only read
    packet_in_if  from_net,
    packet_out_if to_host,
    packet_in_if  from_host,
    packet_out_if to_net,
    register_if   registers,
    dram_if       dram,
    status_if     status
);
  localparam int unsigned STALL_WARNING_CYCLES = 1 << 16;

  typedef enum logic [2:0] {
    FROM_NET,
    FROM_HOST,
    TO_HOST_PORT,
    TO_NET_PORT,
    DRAM,
    REGISTERS,
    STATUS
  } port_e;

  typedef logic [STATUS:0] ports_t;

  typedef enum {
    LONG_BEAT,
    SHORT_BEAT,
    EMPTY_BEAT,
    CLEAR_REFUSED,
    CLEAR_IGNORED,
    NOT_AT_REST,
    NO_ANSWER,
    STOPPED,
    SPINNING
  } violation_e;

  // Out of line, since a string costs time in every cycle in which it is so much as declared.
  task automatic report(cycle_t now, port_e port, violation_e violation, cycle_t detail);
    /* verilator no_inline_task */
    string prefix, stall;
    case (port)
      FROM_NET: prefix = "from_net";
      FROM_HOST: prefix = "from_host";
      TO_HOST_PORT: prefix = "to_host";
      TO_NET_PORT: prefix = "to_net";
      DRAM: prefix = "dram";
      REGISTERS: prefix = "registers";
      default: prefix = "status";
    endcase
    prefix = {"port ", prefix, " breaks the rule"};
    if (violation >= NO_ANSWER) begin
      prefix = $sformatf("nicasim: warning in cycle %0d: %m: %s", now, prefix);
    end
    case (port)
      FROM_NET, FROM_HOST: stall = "input_is_read: a packet waits";
      TO_HOST_PORT, TO_NET_PORT: stall = "a_packet_is_finished: one is half sent";
      DRAM: stall = "responses_are_taken: one waits";
      default: stall = "work_ends: status.idle is low";
    endcase

    case (violation)
      LONG_BEAT: $error("%s no_beat_is_long: `bytes` is %0d", prefix, detail);
      SHORT_BEAT: $error("%s only_the_last_beat_is_short: `bytes` is %0d", prefix, detail);
      EMPTY_BEAT: $error("%s only_an_empty_payload_has_an_empty_beat", prefix);
      CLEAR_REFUSED: $error("%s clear_succeeds: it was refused for instance %0d", prefix, detail);
      CLEAR_IGNORED: $error("%s clear_succeeds: it timed out for instance %0d", prefix, detail);
      NOT_AT_REST:
      $error("%s idle_means_at_rest: it acts with no cause, though idle since cycle %0d", prefix,
             detail);
      NO_ANSWER: $display("%s an_access_is_answered: address 0x%0x timed out", prefix, detail);
      STOPPED: $display("%s %s, and the ikernel is idle with no timer", prefix, stall);
      default: $display("%s %s, and nothing has moved for %0d cycles", prefix, stall, detail);
    endcase
  endtask

  function automatic port_e first_of(ports_t ports);
    first_of = STATUS;
    for (int p = int'(STATUS); p >= 0; p--) if (ports[p]) first_of = port_e'(p);
  endfunction

  // All the state is in one process, so that a quiet cycle costs only a few tests.
  logic [TO_NET_PORT:TO_HOST_PORT] in_packet;
  int unsigned access_cycles, stalled_cycles, dram_requests;
  ports_t warned;
  logic was_at_rest;
  logic [6:0] offers_at_rest;
  may_send_t may_send_at_rest;
  cycle_t wake_at, idle_since;

  function automatic ports_t moves();
    return {
      status.events != '0,
      registers.valid && registers.reply.done,
      (dram.request_valid && dram.request_ready) || (dram.response_valid && dram.response_ready),
      to_net.valid && to_net.ready,
      to_host.valid && to_host.ready,
      from_host.valid && from_host.ready,
      from_net.valid && from_net.ready
    };
  endfunction

  function automatic logic [6:0] offers();
    return {
      from_net.valid, from_host.valid, to_host.ready, to_net.ready, registers.valid,
      dram.request_ready, dram.response_valid
    };
  endfunction

  // One more edge before the clock stops, if there may be something to warn of.
  assign idle_o = !at_rest_i || was_at_rest ||
      !(from_net.valid || from_host.valid || in_packet != '0 || dram.response_valid);

  /* verilator lint_off BLKSEQ */  // no other process reads that state
  task automatic check_beat(port_e port, logic last, count_t bytes);
    if (bytes > count_t'(BEAT_BYTES)) report(now_i, port, LONG_BEAT, 64'(bytes));
    else if (!last && bytes != count_t'(BEAT_BYTES)) report(now_i, port, SHORT_BEAT, 64'(bytes));
    else if (bytes == '0 && in_packet[port[1:0]]) report(now_i, port, EMPTY_BEAT, '0);
    in_packet[port[1:0]] = !last;
    stalled_cycles = 0;
  endtask

  task automatic check_access();
    if (registers.reply.done) begin
      if (registers.operation == CLEAR && registers.reply.failed) begin
        report(now_i, REGISTERS, CLEAR_REFUSED, 64'(registers.owner));
      end
      access_cycles = 0;
      stalled_cycles = 0;
    end else if (access_cycles == GATEWAY_TIMEOUT_CYCLES - 1) begin
      if (registers.operation == CLEAR) begin
        report(now_i, REGISTERS, CLEAR_IGNORED, 64'(registers.owner));
      end else if (!warned[REGISTERS]) begin
        report(now_i, REGISTERS, NO_ANSWER, 64'(registers.address));
        warned[REGISTERS] = 1'b1;
      end
      access_cycles = 0;
    end else begin
      access_cycles += 1;
    end
  endtask

  // What follows a cycle that the simulator may stop at must have a cause.
  task automatic check_rest();
    logic same_inputs = offers() == offers_at_rest && status.may_send == may_send_at_rest;
    if (same_inputs && status.now < wake_at) begin
      report(now_i, first_of(moves()), NOT_AT_REST, idle_since);
    end
  endtask

  task automatic check_progress();
    ports_t waiting = {
      !status.idle, 1'b0, dram.response_valid, in_packet, from_host.valid, from_net.valid
    };
    if (waiting != '0) begin
      port_e port = first_of(waiting);
      logic may_wait = !to_host.ready || !to_net.ready || status.may_send.uncongested != '1 ||
          (dram_requests != 0 && !dram.response_valid) ||
          (status.wake_at < KEEP_TIME && status.wake_at >= status.now);
      if (!may_wait && !warned[port]) begin
        report(now_i, port, at_rest_i ? STOPPED : SPINNING, 64'(STALL_WARNING_CYCLES));
        warned[port] = 1'b1;
      end
    end
    stalled_cycles = 0;
  endtask

  always @(posedge clk_i) begin
    if (rst_i) begin
      {in_packet, access_cycles, stalled_cycles, dram_requests, warned, was_at_rest} = '0;
    end else begin
      stalled_cycles += 1;
      if ((from_net.valid && from_net.ready) || (from_host.valid && from_host.ready)) begin
        stalled_cycles = 0;
      end
      if (to_host.valid && to_host.ready) begin
        check_beat(TO_HOST_PORT, to_host.beat.last, to_host.beat.bytes);
      end
      if (to_net.valid && to_net.ready) begin
        check_beat(TO_NET_PORT, to_net.beat.last, to_net.beat.bytes);
      end
      if (registers.valid) check_access();
      if (dram.request_valid && dram.request_ready) dram_requests += 1;
      if (dram.response_valid && dram.response_ready) begin
        dram_requests -= 1;
        stalled_cycles = 0;
      end

      if (was_at_rest) begin
        if (moves() != '0 || !status.idle) check_rest();
      end
      if (at_rest_i) begin
        if (!was_at_rest) idle_since = now_i;
        offers_at_rest = offers();
        may_send_at_rest = status.may_send;
        wake_at = status.wake_at;
      end
      was_at_rest = at_rest_i;
      if (at_rest_i || stalled_cycles > STALL_WARNING_CYCLES) check_progress();
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule
