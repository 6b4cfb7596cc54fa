// Knows when the writes to each key have settled, and lets a value into the cache only if it was
// asked for after that. Keys share an instance's guards by their hash, and one more guard covers
// all of them. Two cycles a command.
module memcached_guards
  import regs_pkg::*;
  import ikernel_pkg::*;
  import memcached_types_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic     valid_i,
    input  matched_t matched_i,
    output logic     ready_o,

    input  logic      clear_i,  // only while not busy
    input  instance_t clear_owner_i,
    output logic      busy_o,

    output logic valid_o,
    output job_t job_o,
    input  logic ready_i
);
  localparam int unsigned GUARDS = 128;
  typedef logic [$clog2(GUARDS)-1:0] index_t;

  typedef struct packed {
    logic [7:0] writes;  // whose answers are awaited
    stamp_t first_at;  // the first of those
    stamp_t hold_until;  // of the last
    stamp_t settled_at;  // of all other writes; may lie ahead
  } guard_t;

  typedef struct packed {
    logic [GUARDS-1:0] used;  // so that one write clears an instance
    guard_t all_keys;
    stamp_t flushed_at;
  } context_t;

  guard_t guards[CARD_INSTANCES*GUARDS];
  context_t contexts[CARD_INSTANCES];

  /* verilator lint_off UNUSEDSIGNAL */  // what only the exchanges needed
  matched_t matched_q;
  /* verilator lint_on UNUSEDSIGNAL */
  guard_t guard_q;
  context_t context_q;
  stamp_t horizon_q, aged_q;  // a hold-off before the command, and the greatest age before it

  assign ready_o = !busy_o && !clear_i && (!valid_o || ready_i);

  /* verilator lint_off UNUSEDSIGNAL */  // each takes the fields and bits that it needs
  function automatic index_t index_of(hash_t hash);
    return index_t'(hash);
  endfunction

  function automatic logic has_settled(guard_t guard);
    return guard.settled_at <= matched_q.asked_at &&
        (guard.writes == '0 || guard.hold_until <= matched_q.asked_at);
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  function automatic guard_t after_write(guard_t guard);
    stamp_t at = matched_q.command.origin.at;
    stamp_t hold_until = matched_q.hold_until;
    if (!matched_q.tracked) begin
      guard.settled_at = later(guard.settled_at, hold_until);
      return guard;
    end
    // Start the count afresh, or one lost answer would spoil it for as long as writes keep coming.
    if (guard.writes != '0 && (guard.first_at <= horizon_q || guard.writes == '1)) begin
      guard.settled_at = later(guard.settled_at, guard.hold_until);
      guard.writes = '0;
    end
    if (guard.writes == '0) guard.first_at = at;
    guard.writes += 1'b1;
    guard.hold_until = hold_until;
    return guard;
  endfunction

  function automatic guard_t after_answer(guard_t guard);
    if (guard.writes != '0 && matched_q.asked_at >= guard.first_at) guard.writes -= 1'b1;
    guard.settled_at = later(guard.settled_at, matched_q.command.origin.at);
    return guard;
  endfunction

  function automatic job_t job_for(action_e action);
    hash_t hash = matched_q.command.hash;
    logic [19:0] page = hash[19:0] & matched_q.settings.page_mask;
    logic [4:0] head = 5'((17'(hash[31:20]) * 17'(PAGE_HEADS)) >> 12);
    return '{
        last: matched_q.command.last,
        opening: matched_q.command.opening,
        action: action,
        retimes: matched_q.retimes,
        ring: matched_q.settings.ring,
        key_length: matched_q.command.key_length,
        expiry: matched_q.expiry,
        head: {page, head},
        body: {page, 5'(PAGE_HEADS)},
        fresh_after: later(later(context_q.flushed_at, matched_q.settings.emptied_at), aged_q),
        origin: matched_q.command.origin
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (ready_i) valid_o <= 1'b0;

    busy_o <= valid_i && ready_o;
    if (valid_i && ready_o) begin
      automatic instance_t owner = matched_i.command.origin.client.owner;
      matched_q <= matched_i;
      guard_q <= guards[{owner, index_of(matched_i.command.hash)}];
      context_q <= contexts[owner];
      horizon_q <= matched_i.command.origin.at - matched_i.settings.hold_off;
      aged_q <= matched_i.command.origin.at - matched_i.settings.max_age;
    end

    if (busy_o || clear_i) begin
      automatic instance_t owner = busy_o ? matched_q.command.origin.client.owner : clear_owner_i;
      automatic action_e action = matched_q.command.action;
      automatic context_t next = busy_o ? context_q : '0;

      if (busy_o && action >= FILL) begin
        automatic index_t index = index_of(matched_q.command.hash);
        automatic guard_t guard = next.used[index] ? guard_q : '0;
        if (action == FILL) begin
          if (!has_settled(guard) || !has_settled(next.all_keys)) action = NOTHING;
          if (matched_q.settings.is_dated && matched_q.asked_at <= matched_q.settings.emptied_at) begin
            action = NOTHING;
          end
        end else begin
          if (action == CHANGE_ALL) guard = next.all_keys;
          guard = matched_q.command.origin.from_host ? after_answer(guard) : after_write(guard);
          if (action == CHANGE_ALL) begin
            next.all_keys = guard;
            next.flushed_at = matched_q.command.origin.at;
          end else begin
            guards[{owner, index}] <= guard;
            next.used[index] = 1'b1;
          end
        end
      end
      if (!busy_o || action >= CHANGE_KEY) contexts[owner] <= next;
      if (busy_o) begin
        job_o <= job_for(action);
        valid_o <= 1'b1;
      end
    end

    if (rst_i) begin
      busy_o  <= 1'b0;
      valid_o <= 1'b0;
    end
  end
endmodule
