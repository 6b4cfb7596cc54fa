// The counters of coap's instances. Nothing may be counted in the cycle of a register access.
module coap_counters
  import regs_pkg::*;
  import bus_pkg::*;
  import ikernel_pkg::*;
  import coap_pkg::*;
  import coap_request_pkg::*;
(
    input logic clk_i,

    // A register access, which is answered in its own cycle
    input  logic        access_i,
    input  operation_e  operation_i,
    input  instance_t   owner_i,
    input  logic [31:0] address_i,
    input  logic [31:0] data_i,
    output reply_t      reply_o,      // zeros for a register that is not here

    // A request of this instance is lost, because its queue is full
    input instance_t arriving_i,
    input logic      overflow_i,

    // A request of this instance has got its verdict
    input instance_t  leaving_i,
    input logic       judged_i,
    input verdict_e   verdict_i,
    input logic [7:0] inner_blocks_i
);
  localparam int unsigned COUNTERS = 13;
  localparam int unsigned ADDRESSES[COUNTERS] = '{
      REG_DROPPED, REG_PASSED, REG_INNER_BLOCKS, REG_INNER_DIGESTS, REG_OUTER_BLOCKS,
      REG_OUTER_DIGESTS, REG_PARSED, REG_DROPPED_BACKPRESSURE, REG_DROPPED_MALFORMED,
      REG_DROPPED_WRONG_ALGORITHM, REG_DROPPED_FORGED, REG_DROPPED_EXPIRED, REG_DROPPED_QUEUE_FULL
  };

  // The verdict comes late in its cycle, so it decides whether a counter grows, and not how much.
  function automatic logic grows(int unsigned address);
    case (address)
      REG_DROPPED: return verdict_i != PASSED;
      REG_PASSED: return verdict_i == PASSED;
      REG_INNER_BLOCKS, REG_INNER_DIGESTS, REG_OUTER_BLOCKS, REG_OUTER_DIGESTS:
      return verdict_i != MALFORMED;
      REG_DROPPED_BACKPRESSURE: return verdict_i == MAY_NOT_SEND;
      REG_DROPPED_MALFORMED: return verdict_i == MALFORMED;
      REG_DROPPED_WRONG_ALGORITHM: return verdict_i == WRONG_ALGORITHM;
      REG_DROPPED_FORGED: return verdict_i == FORGED;
      REG_DROPPED_EXPIRED: return verdict_i == EXPIRED;
      default: return 1'b1;
    endcase
  endfunction

  function automatic logic [7:0] growth(int unsigned address);
    return address == REG_INNER_BLOCKS ? inner_blocks_i : address == REG_OUTER_BLOCKS ? 2 : 1;
  endfunction

  reply_t replies[COUNTERS];

  for (genvar c = 0; c < COUNTERS; c++) begin : g_counter
    localparam logic ON_ARRIVAL = ADDRESSES[c] == REG_DROPPED_QUEUE_FULL;

    logic [31:0] counts[CARD_INSTANCES];
    instance_t owner;
    logic named;

    assign owner = access_i ? owner_i : ON_ARRIVAL ? arriving_i : leaving_i;
    assign named = access_i && address_i == ADDRESSES[c];
    assign replies[c] = named ? reply(counts[owner]) : '0;

    always_ff @(posedge clk_i) begin
      if (access_i) begin
        if (operation_i == CLEAR) counts[owner] <= '0;
        else if (operation_i == WRITE && named) counts[owner] <= data_i;
      end else if (ON_ARRIVAL ? overflow_i : judged_i && verdict_i != OWNER_LEFT) begin
        if (grows(ADDRESSES[c])) counts[owner] <= counts[owner] + 32'(growth(ADDRESSES[c]));
      end
    end
  end

  always_comb begin
    reply_o = '0;
    if (access_i) for (int c = 0; c < COUNTERS; c++) reply_o |= replies[c];
  end
endmodule
