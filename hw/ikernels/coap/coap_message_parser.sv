// Follows a CoAP message (RFC 7252, section 3) a byte at a time, to find a request's payload.
module coap_message_parser (
    input logic clk_i,

    // The message, a byte for each step
    input logic       start_i,
    input logic       step_i,
    input logic [7:0] byte_i,

    // What the bytes so far amount to
    output logic in_payload_o,  // the next byte is
    output logic failed_o
);
  localparam logic [1:0] VERSION = 1;
  localparam logic [3:0] MAX_TOKEN_BYTES = 8;  // CoAP's own token, not the JWT
  localparam logic [16:0] MESSAGE_ID_BYTES = 2;
  localparam logic [7:0] PAYLOAD_MARKER = 8'hff;

  // An option's delta and length are a nibble each, of which these announce more bytes.
  localparam logic [3:0] ONE_MORE = 13;
  localparam logic [3:0] TWO_MORE = 14;
  localparam logic [3:0] RESERVED = 15;
  localparam logic [16:0] TWO_MORE_BASE = 269;

  typedef enum logic [3:0] {
    HEADER,
    CODE,
    OPTION,
    DELTA_HIGH,
    DELTA_LOW,
    LENGTH_HIGH,
    LENGTH_LOW,
    SKIPPING,
    PAYLOAD,
    FAILED
  } state_e;

  state_e state_q;
  logic [16:0] skip_q;

  assign in_payload_o = state_q == PAYLOAD;
  assign failed_o = state_q == FAILED;

  function automatic state_e after_delta(logic [3:0] length);
    if (length == ONE_MORE) return LENGTH_LOW;
    if (length == TWO_MORE) return LENGTH_HIGH;
    return length == '0 ? OPTION : SKIPPING;
  endfunction

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      state_q <= HEADER;
    end else if (step_i) begin
      automatic logic [3:0] high = byte_i[7:4];
      automatic logic [3:0] low = byte_i[3:0];
      case (state_q)
        HEADER: begin
          automatic logic is_ack_or_reset = high[1];
          automatic logic is_sound = high[3:2] == VERSION && low <= MAX_TOKEN_BYTES;
          state_q <= is_sound && !is_ack_or_reset ? CODE : FAILED;
          skip_q <= MESSAGE_ID_BYTES + 17'(low);
        end
        CODE: state_q <= byte_i inside {[1 : 31]} ? SKIPPING : FAILED;  // a method
        OPTION: begin
          if (byte_i == PAYLOAD_MARKER) state_q <= PAYLOAD;
          else if (high == RESERVED || low == RESERVED) state_q <= FAILED;
          else if (high == TWO_MORE) state_q <= DELTA_HIGH;
          else if (high == ONE_MORE) state_q <= DELTA_LOW;
          else state_q <= after_delta(low);
          skip_q <= 17'(low);
        end
        DELTA_HIGH: state_q <= DELTA_LOW;
        DELTA_LOW: state_q <= after_delta(skip_q[3:0]);
        LENGTH_HIGH: begin
          skip_q  <= TWO_MORE_BASE + 17'({byte_i, 8'h00});
          state_q <= LENGTH_LOW;
        end
        LENGTH_LOW: begin
          skip_q  <= skip_q + 17'(byte_i);
          state_q <= SKIPPING;
        end
        SKIPPING: begin
          skip_q <= skip_q - 1'b1;
          if (skip_q == 1) state_q <= OPTION;
        end
        default: ;
      endcase
    end
  end
endmodule
