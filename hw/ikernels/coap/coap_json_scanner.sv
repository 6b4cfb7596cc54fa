// Reads the members "alg", "exp" and "nbf" of a JSON object, a byte at a time.
//
// It follows strings and brackets, so that it sees only the object's own members, but checks no
// more of the grammar: a text counts only if the holder of the key has signed it. Names and values
// are compared as they are written, without undoing escapes.
module coap_json_scanner (
    input logic clk_i,

    // The text, a byte for each step, and the time in seconds
    input logic        start_i,
    input logic        step_i,
    input logic [ 7:0] byte_i,
    input logic [31:0] time_i,

    // For the text so far, which must be one whole object.
    output logic says_hs256_o,  // it has an "alg", and no other than that
    output logic is_current_o   // any "exp" is after time_i, and any "nbf" is not
);
  typedef enum logic [1:0] {
    OTHER,
    ALG,
    EXP,
    NBF
  } name_e;

  typedef enum logic [1:0] {
    EMPTY,
    DIGITS,
    FRACTION,
    NOT_A_NUMBER
  } number_e;

  /* verilator lint_off MULTIDRIVEN */  // the tasks that set these are called by one process
  logic [12:0] depth_q;
  logic opened_q, broken_q, in_string_q, escaped_q;

  // The name or value so far. Of the text, one byte more is kept than is ever compared.
  logic [63:0] text_q;
  number_e number_q;
  logic [35:0] seconds_q;  // stops growing beyond 32 bits

  name_e name_q;
  logic has_alg_q, other_alg_q, untimely_q;
  /* verilator lint_on MULTIDRIVEN */

  logic is_whole;
  assign is_whole = opened_q && depth_q == '0 && !broken_q;
  assign says_hs256_o = is_whole && has_alg_q && !other_alg_q;
  assign is_current_o = is_whole && !untimely_q;

  task automatic begin_text(name_e name);
    name_q <= name;
    text_q <= '0;
    number_q <= EMPTY;
    seconds_q <= '0;
  endtask

  function automatic name_e name_in_text();
    case (text_q)
      64'("\"alg\""): return ALG;
      64'("\"exp\""): return EXP;
      64'("\"nbf\""): return NBF;
      default: return OTHER;
    endcase
  endfunction

  task automatic end_member();
    logic is_number = number_q inside {DIGITS, FRACTION};
    logic is_later = seconds_q > 36'(time_i);
    if (name_q == ALG) has_alg_q <= 1'b1;
    if (name_q == ALG && text_q != 64'("\"HS256\"")) other_alg_q <= 1'b1;
    if (name_q == EXP && !(is_number && is_later)) untimely_q <= 1'b1;
    if (name_q == NBF && !(is_number && !is_later)) untimely_q <= 1'b1;
  endtask

  task automatic extend_text();
    text_q <= {text_q[55:0], byte_i};
    if (!(byte_i inside {["0" : "9"]})) begin
      number_q <= byte_i == "." && number_q == DIGITS ? FRACTION : NOT_A_NUMBER;
    end else if (number_q inside {EMPTY, DIGITS}) begin
      number_q <= DIGITS;
      if (seconds_q[35:32] == '0) seconds_q <= 10 * seconds_q + 36'(byte_i[3:0]);
    end
  endtask

  task automatic read_byte();
    logic separates = depth_q == 1 && !in_string_q && byte_i inside {":", ",", "}"};
    if (byte_i < " ") broken_q <= 1'b1;

    if (depth_q == '0) begin
      if (byte_i != "{" || opened_q) broken_q <= 1'b1;
      opened_q <= 1'b1;
    end else if (!separates) begin
      extend_text();
    end else if (byte_i == ":") begin
      begin_text(name_in_text());
    end else begin
      end_member();
      begin_text(OTHER);
    end

    if (in_string_q) begin
      escaped_q <= !escaped_q && byte_i == "\\";
      in_string_q <= escaped_q || byte_i != "\"";
    end else begin
      in_string_q <= byte_i == "\"";
      if (byte_i inside {"{", "["}) depth_q <= depth_q + 1'b1;
      if (byte_i inside {"}", "]"}) depth_q <= depth_q - 1'b1;
      if (byte_i == "]" && depth_q == 1) broken_q <= 1'b1;
    end
  endtask

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      depth_q <= '0;
      {opened_q, broken_q, in_string_q, escaped_q} <= '0;
      {has_alg_q, other_alg_q, untimely_q} <= '0;
      begin_text(OTHER);
    end else if (step_i && (in_string_q || !(byte_i inside {" ", "\t", "\n", "\r"}))) begin
      read_byte();
    end
  end
endmodule
