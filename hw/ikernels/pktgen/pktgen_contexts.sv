// The registers of pktgen's instances, and what each packet does to them. No packet may begin in
// the cycle of a register access.
module pktgen_contexts
  import regs_pkg::*;
  import stream_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import pktgen_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // The instances' registers
    register_if.ikernel registers,

    // A packet of this instance begins: the host's, which may fit as a template, or a copy.
    input instance_t owner_i,
    input logic      forwarded_i,
    input logic      fits_i,
    input logic      copied_i,
    input length_t   wire_bytes_i,

    // About that packet
    output logic        repeats_o,
    output logic [15:0] copy_number_o,
    output logic        turn_ends_o,    // with this copy

    // For the scheduler
    output logic [CARD_INSTANCES-1:0] active_o  // has copies to send
);
  localparam length_t QUANTUM_BYTES = 64;
  // Also the limit, since a longer turn would come out of the other instances' shares.
  localparam logic [5:0] FULL_QUANTUM = 47;

  typedef struct packed {
    logic has_template;
    logic [5:0] quantum;
    length_t deficit;  // in bytes
    logic [31:0] burst_size;
    logic [31:0] remaining;
    logic [31:0] sent;
  } context_t;

  context_t contexts[CARD_INSTANCES];
  context_t current;
  instance_t owner;

  assign owner = registers.valid ? registers.owner : owner_i;
  assign current = contexts[owner];

  assign repeats_o = current.burst_size != '0;
  assign copy_number_o = current.remaining[15:0];
  assign turn_ends_o = wire_bytes_i >= current.deficit;

  function automatic context_t after_template();
    context_t next = current;
    next.has_template = fits_i;
    next.remaining = fits_i ? current.burst_size : '0;
    next.sent += 1;
    return next;
  endfunction

  // What a turn overdraws comes off the next one, which still has at least one copy.
  function automatic context_t after_copy();
    context_t next = current;
    length_t renewed = current.deficit + current.quantum * QUANTUM_BYTES - wire_bytes_i;
    if (!turn_ends_o) next.deficit = current.deficit - wire_bytes_i;
    else next.deficit = renewed[$bits(renewed)-1] ? '0 : renewed;
    next.remaining -= 1;
    next.sent += 1;
    return next;
  endfunction

  function automatic context_t after_access();
    context_t next = current;
    if (registers.operation == CLEAR) return '{quantum: FULL_QUANTUM, default: '0};
    case (registers.address)
      REG_BURST_SIZE: next.burst_size = registers.data;
      REG_REMAINING: next.remaining = registers.data;
      default: next.quantum = 6'(registers.data);
    endcase
    return next;
  endfunction

  // Without a template of its own, an instance would repeat that of its last owner.
  function automatic logic may_write();
    case (registers.address)
      REG_BURST_SIZE: return 1'b1;
      REG_REMAINING: return current.has_template || registers.data == '0;
      REG_QUANTUM: return registers.data inside {[1 : 32'(FULL_QUANTUM)]};
      default: return 1'b0;
    endcase
  endfunction

  logic changes;

  always_comb begin
    changes = 1'b0;
    registers.reply = '0;
    if (registers.valid && registers.operation == READ) begin
      case (registers.address)
        REG_BURST_SIZE: registers.reply = reply(current.burst_size);
        REG_REMAINING: registers.reply = reply(current.remaining);
        REG_SENT: registers.reply = reply(current.sent);
        REG_QUANTUM: registers.reply = reply(32'(current.quantum));
        REG_DEFICIT: registers.reply = reply(32'(current.deficit) / 32'(QUANTUM_BYTES));
        default: registers.reply = REFUSED;
      endcase
    end else if (registers.valid) begin
      changes = registers.operation == CLEAR || may_write();
      registers.reply = changes ? reply('0) : REFUSED;
    end
  end

  always_ff @(posedge clk_i) begin
    if (changes || forwarded_i || copied_i) begin
      automatic context_t next = forwarded_i ? after_template() : after_access();
      active_o[owner] <= copied_i ? current.remaining != 1 : next.remaining != '0;
      if (copied_i) next = after_copy();
      contexts[owner] <= next;
    end
    if (rst_i) active_o <= '0;
  end
endmodule
