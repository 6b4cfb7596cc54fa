// Pairs the server's replies with the requests that were sent to it, by client and request id.
// So it finds the answer to a write, and how long ago a value may have been read. Two cycles each.
//
// A request evicts whatever has its place in the table. An evicted write then waits out its
// hold-off, and until that ends, a reply that nobody asked for may be an evicted read's.
module memcached_exchanges
  import ikernel_pkg::*;
  import memcached_types_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic     valid_i,
    input  command_t command_i,
    output logic     ready_o,

    // A get that the cache could not answer. These never wait for the output.
    input  logic    miss_valid_i,
    input  client_t miss_client_i,
    input  stamp_t  miss_at_i,
    output logic    miss_ready_o,

    output instance_t owner_o,
    input  settings_t settings_i,

    output logic     valid_o,
    output matched_t matched_o,
    input  logic     ready_i
);
  localparam int unsigned PLACES = 1024;
  typedef logic [$clog2(PLACES)-1:0] place_t;
  typedef logic [15:0] print_t;
  localparam int unsigned RIVALS = 2 ** $bits(print_t) / PLACES;  // the prints that share a place
  typedef logic [$clog2(RIVALS)-1:0] rival_t;

  typedef struct packed {
    logic valid;
    logic all_keys;
    logic timed_if_stored;
    hash_t hash;
    expiry_t expiry;
    stamp_t at;
  } write_t;

  // The unanswered requests of one client under one id.
  typedef struct packed {
    logic vague;  // nobody knows how many replies will come
    logic reads;  // some may be values
    logic [1:0][3:0] awaited;  // by answer_e
    client_t client;
    stamp_t opened_at;
    stamp_t closes_at;
    write_t write;
    rival_t last_evicted;
    logic [RIVALS-1:0] evicted;  // whose replies may come until evicted_until
    stamp_t evicted_until;
  } exchange_t;

  // A client's ids usually count up, and then take places in turn.
  function automatic print_t print_of(client_t client);
    print_t host = client.ip[31:16] ^ client.ip[15:0] ^ {client.owner, 4'd0, client.owner};
    return client.id + 16'd167 * client.port + 16'd59 * host;
  endfunction

  function automatic rival_t rival_of(print_t print);
    return rival_t'(print >> $bits(place_t));
  endfunction

  exchange_t exchanges[PLACES];
  logic [PLACES-1:0] used_q;  // a RAM has no reset

  typedef enum logic [1:0] {
    EMPTY,
    COMMAND,
    MISS
  } state_e;

  state_e state_q;
  command_t command_q;
  exchange_t stored_q;
  print_t print_q;
  settings_t settings_q;
  stamp_t hold_until_q, horizon_q;  // a hold-off after the command, and one before it
  stamp_t delay_q;

  assign miss_ready_o = state_q == EMPTY;
  assign ready_o = state_q == EMPTY && !miss_valid_i && (!valid_o || ready_i);
  assign owner_o = miss_valid_i ? miss_client_i.owner : command_i.origin.client.owner;

  function automatic expiry_t expiry();
    stamp_t due = command_q.origin.at + delay_q;
    return command_q.seconds == '0 ? NO_EXPIRY : expiry_t'(due >> TICK_BITS);
  endfunction

  // It takes effect long after its answer.
  function automatic logic is_delayed_flush();
    return command_q.action == CHANGE_ALL && command_q.timing != UNTIMED &&
        (command_q.timing == TIME_UNKNOWN || command_q.seconds != '0);
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */  // it needs only some fields
  function automatic logic is_open(exchange_t exchange);
    return (exchange.vague || exchange.awaited != '0) && command_q.origin.at < exchange.closes_at;
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  function automatic void ask(exchange_t found, matched_t so_far, output exchange_t exchange,
                              output matched_t result);
    stamp_t at = command_q.origin.at;
    logic kind = command_q.answer == STATUS;
    logic joins = is_open(found) && found.client == command_q.origin.client;
    exchange = found;
    result = so_far;

    if (joins) begin
      if (at < exchange.opened_at) exchange.opened_at = at;
      exchange.write.timed_if_stored = 1'b0;  // STORED could now answer either request
    end else begin
      // If an evicted id returns, a reply may answer either of its requests.
      rival_t rival = rival_of(print_q);
      logic returns = at < exchange.evicted_until &&
          (settings_q.has_mark ? exchange.evicted[rival] : exchange.last_evicted == rival);
      if (is_open(exchange)) begin
        if (at >= exchange.evicted_until) exchange.evicted = '0;
        exchange.last_evicted = rival_of(print_of(exchange.client));
        exchange.evicted |= RIVALS'(1) << exchange.last_evicted;
        exchange.evicted_until = later(exchange.evicted_until, exchange.closes_at);
      end
      exchange.client = command_q.origin.client;
      exchange.vague = returns;
      exchange.reads = returns;
      exchange.opened_at = returns ? '0 : at;
      exchange.awaited = '0;
      exchange.write.valid = 1'b0;
    end

    exchange.closes_at = hold_until_q;
    exchange.reads |= command_q.answer inside {VALUE_OR_END, UNCOUNTED};
    if (command_q.answer >= UNCOUNTED || exchange.awaited[kind] == '1) exchange.vague = 1'b1;
    else exchange.awaited[kind] += 1'b1;

    if (command_q.action >= CHANGE_KEY && !is_delayed_flush() && !exchange.vague &&
        !exchange.write.valid) begin
      result.tracked = 1'b1;
      exchange.write = '{
          valid: 1'b1,
          all_keys: command_q.action == CHANGE_ALL,
          timed_if_stored: command_q.timing == TIMED_IF_STORED && !joins,
          hash: command_q.hash,
          expiry: expiry(),
          at: at
      };
    end
  endfunction

  // An early return is avoided: Verilator 5.006 would move it up.
  function automatic void answer(exchange_t found, matched_t so_far, output exchange_t exchange,
                                 output matched_t result);
    logic kind = command_q.answer == STATUS;
    logic open = is_open(found);
    logic awaited = found.vague ? open || (found.reads && !kind) :
        found.awaited[kind] != '0;
    exchange = found;
    result = so_far;

    if (awaited && exchange.client == command_q.origin.client) begin
      // A client that always uses one id may keep its exchange open for ever.
      result.asked_at = open ? later(exchange.opened_at, horizon_q) : exchange.opened_at;
      if (!exchange.vague) exchange.awaited[kind] -= 1'b1;
      if (!exchange.vague && exchange.awaited == '0 && exchange.write.valid) begin
        result.command.action = exchange.write.all_keys ? CHANGE_ALL : CHANGE_KEY;
        result.command.hash = exchange.write.hash;
        result.asked_at = exchange.write.at;
        result.retimes = exchange.write.timed_if_stored && command_q.opening == STORED;
        result.expiry = exchange.write.expiry;
      end
    end else if (settings_q.has_mark) begin
      // The host knows which requests passed unseen, and reports the writes among them itself.
      result.asked_at = '0;
    end else if (command_q.origin.at < exchange.evicted_until) begin
      result.asked_at = horizon_q;
    end else if (command_q.opening == STORED) begin
      // A write has passed unseen, as one in IP fragments does.
      result.command.action = CHANGE_ALL;
      result.asked_at = '0;
    end
  endfunction

  function automatic matched_t unmatched();
    matched_t result = '{settings: settings_q, command: command_q, default: '0};
    result.asked_at = command_q.origin.at;
    result.hold_until = hold_until_q;
    if (command_q.action == CHANGE_KEY) begin
      // Whether a conditional write sets its expiry shows only in the answer.
      result.retimes = command_q.timing != UNTIMED &&
          (command_q.timing != TIMED_IF_STORED || command_q.seconds != '0);
      result.expiry = command_q.timing == TIMED ? expiry() : UNKNOWN_EXPIRY;
    end else if (is_delayed_flush()) begin
      result.hold_until += delay_q + SERVER_CLOCK_ERROR;
      if (command_q.timing == TIME_UNKNOWN) result.hold_until = '1;
    end
    return result;
  endfunction

  always_ff @(posedge clk_i) begin
    if (ready_i) valid_o <= 1'b0;
    state_q <= EMPTY;

    if (miss_valid_i ? miss_ready_o : valid_i && ready_o) begin
      automatic command_t command = command_i;
      automatic print_t print;
      if (miss_valid_i) begin
        command.last = 1'b1;
        command.action = NOTHING;
        command.answer = VALUE_OR_END;
        command.origin.from_host = 1'b0;
        command.origin.client = miss_client_i;
        command.origin.at = miss_at_i;
      end
      print = print_of(command.origin.client);
      stored_q <= exchanges[place_t'(print)];
      command_q <= command;
      print_q <= print;
      settings_q <= settings_i;
      hold_until_q <= command.origin.at + settings_i.hold_off;
      horizon_q <= command.origin.at - settings_i.hold_off;
      delay_q <= SECOND * stamp_t'(command.seconds);
      state_q <= miss_valid_i ? MISS : COMMAND;
    end

    if (state_q != EMPTY) begin
      automatic matched_t result = unmatched();
      if (command_q.origin.from_host ? command_q.answer != UNCOUNTED :
          command_q.last && command_q.action != LOOK_UP) begin
        automatic exchange_t exchange = used_q[place_t'(print_q)] ? stored_q : '0;
        if (command_q.origin.from_host) answer(exchange, result, exchange, result);
        else ask(exchange, result, exchange, result);
        exchanges[place_t'(print_q)] <= exchange;
        used_q[place_t'(print_q)] <= 1'b1;
      end
      if (state_q == COMMAND) begin
        matched_o <= result;
        valid_o <= 1'b1;
      end
    end

    if (rst_i) begin
      state_q <= EMPTY;
      valid_o <= 1'b0;
      used_q <= '0;
    end
  end
endmodule
