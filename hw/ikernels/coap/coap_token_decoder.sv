// Splits a JSON Web Token at its dots, a character at a time, and undoes its base64url.
module coap_token_decoder (
    input logic clk_i,

    // The token, a character for each step
    input logic       start_i,
    input logic       step_i,
    input logic [7:0] char_i,

    // Which characters are signed
    output logic in_signature_o,     // the next character is; until then they are signed
    output logic ends_signed_text_o, // char_i is the second dot

    // The header and then the claims, a cycle later.
    output logic       decoded_o,
    output logic [7:0] byte_o,
    output logic       header_ended_o,

    // The result
    output logic         has_signature_o,  // of the right length, and in its one valid spelling
    output logic [255:0] signature_o,
    output logic         failed_o
);
  localparam logic [5:0] SIGNATURE_CHARS = 43;

  typedef enum logic [1:0] {
    HEADER,
    CLAIMS,
    SIGNATURE
  } part_e;

  typedef struct packed {
    logic valid;
    logic [5:0] bits;
  } sextet_t;

  function automatic sextet_t sextet_of(logic [7:0] character);
    if (character inside {["A" : "Z"]}) return {1'b1, 6'(character - "A")};
    if (character inside {["a" : "z"]}) return {1'b1, 6'(character - "a" + 8'd26)};
    if (character inside {["0" : "9"]}) return {1'b1, 6'(character - "0" + 8'd52)};
    if (character == "-") return {1'b1, 6'd62};
    return {character == "_", 6'd63};
  endfunction

  part_e part_q;
  logic [1:0] phase_q;  // four characters hold three bytes
  logic [5:0] signature_chars_q;
  logic [6*SIGNATURE_CHARS-1:0] bits_q;

  assign in_signature_o = part_q == SIGNATURE;
  assign ends_signed_text_o = part_q == CLAIMS && char_i == ".";
  assign has_signature_o = signature_chars_q == SIGNATURE_CHARS && bits_q[1:0] == '0;
  assign signature_o = bits_q[2+:256];

  always_ff @(posedge clk_i) begin
    decoded_o <= 1'b0;
    header_ended_o <= 1'b0;
    if (start_i) begin
      part_q <= HEADER;
      phase_q <= '0;
      signature_chars_q <= '0;
      failed_o <= 1'b0;
    end else if (step_i && char_i == "." && !in_signature_o) begin
      part_q <= part_q == HEADER ? CLAIMS : SIGNATURE;
      phase_q <= '0;
      header_ended_o <= part_q == HEADER;
    end else if (step_i) begin
      automatic sextet_t sextet = sextet_of(char_i);
      if (!sextet.valid) failed_o <= 1'b1;
      bits_q <= $bits(bits_q)'({bits_q, sextet.bits});
      phase_q <= phase_q + 1'b1;
      byte_o <= 8'({bits_q[5:0], sextet.bits} >> 2 * (3 - 32'(phase_q)));
      decoded_o <= !in_signature_o && phase_q != '0;
      if (in_signature_o && signature_chars_q != '1) signature_chars_q <= signature_chars_q + 1'b1;
    end
  end
endmodule
