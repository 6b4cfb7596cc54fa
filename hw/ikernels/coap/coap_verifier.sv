// Judges one request at a time. Each byte passes the CoAP, CBOR and token parsers in one cycle, and
// the signed ones go on to the HMAC. A beat is taken once it has been read, and the last with the
// verdict. What follows a parser's failure is taken unread.
module coap_verifier
  import stream_pkg::*;
  import coap_request_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // The request's beats
    input  logic  valid_i,
    output logic  takes_o,
    input  beat_t beat_i,

    // Of the request's instance, read as it starts.
    input logic         has_key_i,
    input logic [511:0] key_i,
    input logic [ 31:0] time_i,

    // The result, as the last beat is taken
    output verdict_e   verdict_o,
    output logic [7:0] inner_blocks_o,
    output logic       idle_o
);
  typedef enum logic [1:0] {
    IDLE,
    READING,
    HASHING,
    JUDGED
  } state_e;

  state_e state_q;
  logic [31:0] time_q;
  count_t at_q;
  logic [7:0] byte_q;
  logic has_key_q, has_byte_q, header_is_right_q;

  logic in_payload, in_token, map_complete, in_signature, ends_signed_text, has_signature;
  logic message_failed, map_failed, token_failed, failed, well_formed;
  logic decoded, header_ended, says_hs256, is_current, hmac_ready, hmac_done, hmac_idle;
  logic [7:0] decoded_byte;
  logic [255:0] signature, mac;

  logic starts, is_signed, steps, fetches, beat_is_read;
  assign starts = state_q == IDLE && valid_i;
  assign is_signed = has_byte_q && in_token && !in_signature;
  assign steps = has_byte_q && (!is_signed || hmac_ready);
  assign beat_is_read = state_q == READING && (failed || at_q == beat_i.bytes);
  assign fetches = state_q == READING && !beat_is_read && (!has_byte_q || steps);
  assign takes_o = (beat_is_read && !beat_i.last) || state_q == JUDGED;

  assign failed = message_failed || map_failed || token_failed;
  assign well_formed = !failed && map_complete && in_signature;

  function automatic verdict_e verdict();
    if (!well_formed) return MALFORMED;
    if (!header_is_right_q) return WRONG_ALGORITHM;
    if (!has_key_q || !has_signature || signature != mac) return FORGED;
    return time_q != '0 && !is_current ? EXPIRED : PASSED;
  endfunction

  always_ff @(posedge clk_i) begin
    if (fetches) byte_q <= beat_i.data[8*at_q[5:0]+:8];
    if (fetches || steps) has_byte_q <= fetches;
    if (header_ended) header_is_right_q <= says_hs256;

    case (state_q)
      IDLE: begin
        if (starts) begin
          state_q <= READING;
          has_key_q <= has_key_i;
          time_q <= time_i;
          at_q <= '0;
        end
      end
      READING: begin
        at_q <= beat_is_read && !beat_i.last ? '0 : at_q + count_t'(fetches);
        if (beat_is_read && beat_i.last && !has_byte_q) state_q <= HASHING;
      end
      HASHING: begin
        if (hmac_done || !well_formed) begin
          state_q   <= JUDGED;
          verdict_o <= verdict();
        end
      end
      default: state_q <= IDLE;
    endcase

    if (rst_i) begin
      state_q <= IDLE;
      has_byte_q <= 1'b0;
    end
  end

  assign idle_o = state_q == IDLE && !valid_i && hmac_idle;

  coap_message_parser u_message (
      .clk_i,
      .start_i(starts),
      .step_i(steps),
      .byte_i(byte_q),
      .in_payload_o(in_payload),
      .failed_o(message_failed)
  );

  coap_cbor_parser u_map (
      .clk_i,
      .start_i(starts),
      .step_i(steps && in_payload),
      .byte_i(byte_q),
      .in_token_o(in_token),
      .complete_o(map_complete),
      .failed_o(map_failed)
  );

  coap_token_decoder u_token (
      .clk_i,
      .start_i(starts),
      .step_i(steps && in_token),
      .char_i(byte_q),
      .in_signature_o(in_signature),
      .ends_signed_text_o(ends_signed_text),
      .decoded_o(decoded),
      .byte_o(decoded_byte),
      .header_ended_o(header_ended),
      .has_signature_o(has_signature),
      .signature_o(signature),
      .failed_o(token_failed)
  );

  coap_json_scanner u_json (
      .clk_i,
      .start_i(starts || header_ended),
      .step_i(decoded),
      .byte_i(decoded_byte),
      .time_i(time_q),
      .says_hs256_o(says_hs256),
      .is_current_o(is_current)
  );

  coap_hmac u_hmac (
      .clk_i,
      .rst_i,
      .start_i(starts),
      .key_i,
      .valid_i(is_signed),
      .ready_o(hmac_ready),
      .end_i(ends_signed_text),
      .byte_i(byte_q),
      .done_o(hmac_done),
      .mac_o(mac),
      .inner_blocks_o,
      .idle_o(hmac_idle)
  );
endmodule
