// Estimates how often each value comes from the network, and keeps a list of the most frequent.
// Packets and register accesses become jobs, at most one in two cycles, which pass through the
// sketch and then along the list without ever waiting. So they take effect in order.
module cms
  import bus_pkg::*;
  import ikernel_pkg::*;
  import cms_pkg::*;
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
  localparam int unsigned VALUE_OFFSET = 14;  // behind a sockperf header
  localparam int unsigned ROWS = 3;
  localparam int unsigned K = 256;
  localparam int unsigned SKETCH_CYCLES = 7;
  localparam logic [ROWS-1:0][31:0] DEFAULT_A = {32'hc2b2ae3d, 32'h85ebca77, 32'h9e3779b1};

  // An instance has two lists. Packets go to one while the other is read out.
  typedef struct packed {
    logic live;
    logic [$clog2(2*K):0] unread;  // words
    logic [31:0] packets;
  } context_t;

  typedef struct packed {
    logic wipes;
    logic peeks;
    instance_t owner;
    logic side;  // which of its lists
    logic [31:0] key;  // the value, or the place to peek at
  } job_t;

  context_t contexts[regs_pkg::CARD_INSTANCES];
  logic [31:0] peeked_counts[regs_pkg::CARD_INSTANCES];
  context_t current;
  instance_t owner;
  logic [31:0] value;
  logic issued_q, peeking_q, asks, accesses, counts, clears, starts, reads_next, peeks, issues;

  assign asks = registers.valid && !peeking_q;
  assign owner = asks ? registers.owner : from_net.meta.owner;
  assign current = contexts[owner];
  assign value = net_pkg::swap32(from_net.beat.data[8*VALUE_OFFSET+:32]);

  assign from_net.ready = !from_net.first || (!asks && !issued_q);
  assign counts = from_net.valid && from_net.ready && from_net.first;
  assign accesses = asks && !issued_q;

  function automatic logic is(operation_e operation, logic [31:0] address);
    return accesses && registers.operation == operation && registers.address == address;
  endfunction

  assign clears = accesses && registers.operation == CLEAR;
  assign starts = is(WRITE, REG_READ_OUT);
  assign reads_next = is(READ, REG_NEXT) && current.unread != '0;
  assign peeks = reads_next && !current.unread[0];
  assign issues = counts || clears || starts || peeks;

  job_t job, estimated_job;
  logic estimated, sketch_idle, list_idle, peeked;
  logic [31:0] peeked_value, peeked_count;

  always_comb begin
    job = '{wipes: clears || starts, peeks: peeks, owner: owner, side: current.live, key: value};
    if (starts || peeks) job.side = !current.live;
    if (clears) job.side = 1'b0;
    if (peeks) job.key = 32'(current.unread) / 2 - 1;
  end

  always_ff @(posedge clk_i) begin
    if (counts || clears || starts || reads_next) begin
      automatic context_t next = current;
      if (counts) next.packets += 1;
      if (reads_next) next.unread -= 1;
      if (starts) {next.live, next.unread} = {!current.live, $bits(next.unread)'(2 * K)};
      contexts[owner] <= clears ? '0 : next;
    end
    if (peeked) peeked_counts[registers.owner] <= peeked_count;

    issued_q  <= issues && !rst_i;
    peeking_q <= (peeks || peeking_q) && !peeked && !rst_i;
  end

  logic [ROWS-1:0][31:0] row_counts;
  logic [ROWS-1:0] sets_row;

  for (genvar row = 0; row < ROWS; row++) begin : g_row
    logic sets_a, sets_b;
    assign sets_a = is(WRITE, REG_A0 + 2 * row);
    assign sets_b = is(WRITE, REG_B0 + 2 * row);
    assign sets_row[row] = sets_a || sets_b;

    cms_row #(.DEFAULT_A(DEFAULT_A[row])) u_row (
        .clk_i,
        .rst_i,
        .owner_i(owner),
        .set_a_i(sets_a),
        .set_b_i(sets_b),
        .coefficient_i(registers.data),
        .clear_i(clears),
        .add_i(counts),
        .value_i(value),
        .count_o(row_counts[row])
    );
  end

  delay #(.value_t(job_t), .CYCLES(SKETCH_CYCLES)) u_beside_sketch (
      .*, .valid_i(issues), .value_i(job), .valid_o(estimated), .value_o(estimated_job),
      .idle_o(sketch_idle));

  logic [31:0] estimate;

  always_comb begin
    estimate = row_counts[0];
    for (int row = 1; row < ROWS; row++) if (row_counts[row] < estimate) estimate = row_counts[row];
  end

  cms_list #(.PLACES(K)) u_list (
      .clk_i,
      .rst_i,
      .valid_i(estimated),
      .wipe_i(estimated_job.wipes),
      .peek_i(estimated_job.peeks),
      .list_i({estimated_job.owner, estimated_job.side}),
      .key_i(estimated_job.key),
      .count_i(estimate),
      .peeked_o(peeked),
      .value_o(peeked_value),
      .count_o(peeked_count),
      .idle_o(list_idle)
  );

  always_comb begin
    registers.reply = '0;
    if (peeked) registers.reply = reply(peeked_value);
    else if (clears || starts || sets_row != '0) registers.reply = reply('0);
    else if (is(READ, REG_K)) registers.reply = reply(K);
    else if (is(READ, REG_PACKETS)) registers.reply = reply(current.packets);
    else if (reads_next && !peeks) registers.reply = reply(peeked_counts[owner]);
    else if (accesses && !peeks) registers.reply = REFUSED;
  end

  always_comb begin
    status.events = '0;
    status.events[EVENT_DROPS_COUNTED] = counts;
  end

  assign status.uuid = UUID;
  assign status.idle = sketch_idle && list_idle;
  assign status.wake_at = NEVER;

  assign to_host.valid = 1'b0;
  assign to_host.beat = '0;
  assign to_host.meta = '0;

  forward u_outbound (.in(from_host), .out(to_net));
  no_dram u_no_dram (.dram);
endmodule
