`include "assert.svh"

// Hides what a page held before its present owner, with one bit for each page of the memory.
// A blank page reads as zeros, and is really zeroed before its first write. So a region changes
// hands in the time it takes to clear its bits, and the memory needs to know nothing of this.
//
// Every request reaches the memory, if only as a read whose data is thrown away. That keeps the
// responses in order.
module page_cleaner
  import regs_pkg::*;
  import stream_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Requests from the MMU, whose pipeline moves in a cycle with `advance_o`
    output logic        advance_o,
    input  logic        valid_i,
    input  translated_t translated_i,

    // Zeroing begins, and the arbiter charges it to this slot
    output logic        charge_o,
    output slot_t       charged_o,

    // The card's memory. Responses come in order, and cannot be told to wait
    output logic             memory_valid_o,
    input  logic             memory_ready_i,
    output memory_request_t  memory_o,
    input  logic             memory_response_valid_i,
    input  memory_response_t memory_response_i,

    // Responses, for the slots
    output dram_answer_t answer_o,
    output data_t        answer_data_o,

    output logic idle_o  // no request or response is in this module
);
  localparam int unsigned WORD_BITS = $clog2(CARD_PAGE_WORDS);
  localparam int unsigned PAGE_BITS = $clog2(CARD_ROW_PAGES);
  localparam int unsigned ROW_BITS = $bits(word_address_t) - PAGE_BITS - WORD_BITS;

  // Needs no reset: no page is used before it has been made blank.
  logic [CARD_ROW_PAGES-1:0] written[2**ROW_BITS];

  logic valid_q;
  translated_t current_q;
  logic [CARD_ROW_PAGES-1:0] row_q;
  logic [WORD_BITS:0] step_q;  // of the work that comes before the request moves on

  logic [ROW_BITS-1:0] row;
  logic [PAGE_BITS-1:0] page;
  logic room, blank, zeroes, marks_blank;

  assign {row, page} = current_q.address[$bits(word_address_t)-1:WORD_BITS];
  assign room = !memory_valid_o || memory_ready_i;

  always_comb begin
    {blank, zeroes, marks_blank} = '0;
    if (valid_q) begin
      blank  = !row_q[page];
      zeroes = current_q.action == STORE && blank && !step_q[WORD_BITS];
      marks_blank = current_q.action == MAKE_BLANK && step_q == '0;
    end
  end

  // A row is written in a cycle in which nothing advances, so the next request reads it afresh.
  assign advance_o = room && !zeroes && !marks_blank;
  assign charge_o = room && zeroes && step_q == '0;
  assign charged_o = current_q.slot;

  function automatic memory_request_t next_request();
    memory_request_t request = '{
        tag: '{slot: current_q.slot, purpose: FOR_REFUSAL},
        write: current_q.action == STORE,
        address: current_q.address,
        bytes: current_q.bytes,
        data: current_q.data
    };
    if (current_q.action == LOAD) request.tag.purpose = blank ? FOR_BLANK_READ : FOR_READ;
    if (current_q.action == STORE) request.tag.purpose = zeroes ? FOR_ZEROING : FOR_WRITE;
    if (zeroes) begin
      request.address[WORD_BITS-1:0] = step_q[WORD_BITS-1:0];
      request.bytes = '1;
      request.data = '0;
    end
    return request;
  endfunction

  always_ff @(posedge clk_i) begin
    if (room) begin
      if (valid_q) begin
        memory_o <= next_request();
        step_q   <= step_q + 1'b1;
        if (marks_blank || charge_o) begin
          automatic logic [CARD_ROW_PAGES-1:0] row_d = row_q;
          if (marks_blank) row_d &= ~current_q.data;
          else row_d[page] = 1'b1;
          written[row] <= row_d;
        end
      end
      memory_valid_o <= valid_q && current_q.action != MAKE_BLANK;
    end

    if (advance_o) begin
      valid_q <= valid_i;
      if (valid_i) begin
        current_q <= translated_i;
        row_q <= written[translated_i.address[$bits(word_address_t)-1-:ROW_BITS]];
        step_q <= '0;
      end
    end

    if (rst_i) begin
      valid_q <= 1'b0;
      memory_valid_o <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    answer_o <= '0;
    if (memory_response_valid_i && !rst_i) begin
      automatic purpose_e purpose = memory_response_i.tag.purpose;
      answer_o <= '{
          slot: memory_response_i.tag.slot,
          outcome: purpose == FOR_REFUSAL ? DRAM_OUT_OF_BOUNDS :
              purpose == FOR_WRITE ? DRAM_WRITES : DRAM_READS,
          valid: purpose != FOR_ZEROING
      };
      answer_data_o <= purpose == FOR_READ ? memory_response_i.data : '0;
    end
  end

  assign idle_o = !valid_q && !memory_valid_o && answer_o == '0;

  `ASSERT(a_response_has_a_legal_tag, memory_response_valid_i ->
          32'(memory_response_i.tag.slot) < CARD_SLOTS &&
          memory_response_i.tag.purpose <= FOR_REFUSAL)
  `DEBUG_ASSERT(zeroing_stays_within_its_page, valid_q -> 32'(step_q) <= CARD_PAGE_WORDS)

  stream_checker #(.payload_t(memory_request_t)) u_memory_checker (
      .clk_i, .rst_i, .valid_i(memory_valid_o), .ready_i(memory_ready_i), .payload_i(memory_o));
endmodule
