// 1024 flows in two banks of 64 sets of 8 ways. A key may live in one set of each bank, and a new
// one goes to the emptier, which keeps sets even, so only a nearly full table refuses one.
// A lookup takes two cycles and may start in every one; its result stands until the next.
module flow_table
  import regs_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic        lookup_i,
    input  flow_key_t   key_i,
    output flow_match_t match_o,

    input  access_t access_i,
    output reply_t  reply_o,
    output logic    idle_o
);
  localparam int unsigned WAYS = 8;
  localparam int unsigned SETS = CARD_FLOWS / WAYS;

  typedef logic [6:0] set_t;  // the top bit is the bank
  typedef logic [2:0] way_t;
  typedef set_t [1:0] choices_t;

  flow_key_t [WAYS-1:0] keys[SETS];
  flow_rule_t rules[CARD_FLOWS];
  logic [WAYS-1:0] used[SETS];

  // The constants are arbitrary and odd. Without the second round, evenly spaced keys would bunch.
  function automatic choices_t hash(flow_key_t key);
    logic [31:0] sum = key.source_ip * 32'h9e3779b1 + key.destination_ip * 32'h85ebca6b +
        {key.source_port, key.destination_port} * 32'hc2b2ae35;
    logic [11:0] mixed = 12'(((sum ^ (sum >> 15)) * 32'h2c1b3c6d) >> 20);
    return {1'b1, mixed[5:0], 1'b0, mixed[11:6]};
  endfunction

  // The flow id, which is the entry's index plus one, or 0.
  function automatic logic [10:0] search(flow_key_t key, choices_t choices);
    logic [10:0] flow = '0;
    for (int bank = 0; bank < 2; bank++) begin
      set_t set = choices[bank];
      for (int way = 0; way < WAYS; way++) begin
        if (used[set][way] && keys[set][way] == key) flow = 11'({set, way_t'(way)}) + 1;
      end
    end
    return flow;
  endfunction

  flow_mask_t mask_q;
  logic searching_q;
  flow_key_t key_q;
  choices_t choices_q;

  always_ff @(posedge clk_i) begin
    if (searching_q) begin
      automatic logic [10:0] flow = search(key_q, choices_q);
      match_o <= '{flow: flow, rule: rules[10'(flow-1'b1)]};
    end
    searching_q <= lookup_i;
    if (lookup_i) begin
      automatic flow_key_t key = key_i;
      if (!mask_q.source_ip) key.source_ip = '0;
      if (!mask_q.destination_ip) key.destination_ip = '0;
      if (!mask_q.source_port) key.source_port = '0;
      if (!mask_q.destination_port) key.destination_port = '0;
      key_q <= key;
      choices_q <= hash(key);
    end
  end

  // An access hashes the staged key in its first cycle, searches in the next and acts in the third.
  flow_key_t staged_key_q;
  flow_rule_t staged_rule_q;
  choices_t staged_choices_q;
  logic [10:0] found_q;
  logic [1:0] step_q;
  logic [7:0] swept_q;  // after reset, the sets emptied so far

  assign idle_o = swept_q[7] && !reply_o.done;

  function automatic way_t free_way(logic [WAYS-1:0] ways);
    return round_robin_pkg::next_request(~ways, '0);
  endfunction

  always_ff @(posedge clk_i) begin
    reply_o <= '0;
    step_q  <= '0;
    if (!swept_q[7]) begin
      used[set_t'(swept_q)] <= '0;
      swept_q <= swept_q + 1'b1;
    end else if (access_i.valid && !reply_o.done && step_q != 2) begin
      if (step_q == 0) staged_choices_q <= hash(staged_key_q);
      else found_q <= search(staged_key_q, staged_choices_q);
      step_q <= step_q + 1'b1;
    end else if (step_q == 2 && access_i.write) begin
      reply_o <= reply('0);
      case (access_i.address)
        FLOW_MASK: mask_q <= flow_mask_t'(access_i.data);
        FLOW_SOURCE_IP: staged_key_q.source_ip <= access_i.data;
        FLOW_DESTINATION_IP: staged_key_q.destination_ip <= access_i.data;
        FLOW_SOURCE_PORT: staged_key_q.source_port <= 16'(access_i.data);
        FLOW_DESTINATION_PORT: staged_key_q.destination_port <= 16'(access_i.data);
        FLOW_ACTION: staged_rule_q.action <= 2'(access_i.data);
        FLOW_SLOT: staged_rule_q.slot <= slot_t'(access_i.data);
        FLOW_INSTANCE: staged_rule_q.owner <= instance_t'(access_i.data);
        default: reply_o <= REFUSED;
      endcase
    end else if (step_q == 2) begin
      case (access_i.address)
        FLOW_INSERT: begin
          automatic set_t left = staged_choices_q[0];
          automatic set_t right = staged_choices_q[1];
          automatic set_t set = $countones(used[right]) < $countones(used[left]) ? right : left;
          automatic way_t way = free_way(used[set]);
          reply_o <= reply('0);
          if (found_q == '0 && used[set] != '1) begin
            keys[set][way] <= staged_key_q;
            rules[{set, way}] <= staged_rule_q;
            used[set] <= used[set] | (WAYS'(1) << way);
            reply_o <= reply(32'({set, way}) + 1);
          end
        end
        FLOW_REMOVE: begin
          automatic logic [9:0] index = 10'(found_q - 1'b1);
          if (found_q != '0) used[index[9:3]] <= used[index[9:3]] & ~(WAYS'(1) << index[2:0]);
          reply_o <= reply(32'(found_q != '0));
        end
        FLOW_MASK: reply_o <= reply(32'(mask_q));
        FLOW_SOURCE_IP: reply_o <= reply(staged_key_q.source_ip);
        FLOW_DESTINATION_IP: reply_o <= reply(staged_key_q.destination_ip);
        FLOW_SOURCE_PORT: reply_o <= reply(32'(staged_key_q.source_port));
        FLOW_DESTINATION_PORT: reply_o <= reply(32'(staged_key_q.destination_port));
        FLOW_ACTION: reply_o <= reply(32'(staged_rule_q.action));
        FLOW_SLOT: reply_o <= reply(32'(staged_rule_q.slot));
        FLOW_INSTANCE: reply_o <= reply(32'(staged_rule_q.owner));
        default: reply_o <= REFUSED;
      endcase
    end
    if (rst_i) begin
      swept_q <= '0;
      mask_q <= '0;
      staged_key_q <= '0;
      staged_rule_q <= '0;
    end
  end
endmodule
