// SHA-256 of a stream of bytes. One block is gathered and padded while the last is compressed.
module coap_sha256 (
    input logic clk_i,
    input logic rst_i,

    // Begins a message at any time. Its first block may be given whole, as a prefix.
    input logic         start_i,
    input logic         has_prefix_i,
    input logic [511:0] prefix_i,

    // The message's bytes
    input  logic       valid_i,
    output logic       ready_o,
    input  logic       end_i,    // in place of a byte
    input  logic [7:0] byte_i,

    // Progress, and the result
    output logic         compresses_o,  // another block, in this cycle
    output logic         done_o,
    output logic [255:0] digest_o,
    output logic         idle_o
);
  localparam logic [5:0] LENGTH_AT = 56;

  typedef enum logic [1:0] {
    MESSAGE,
    ZEROS,
    LENGTH,
    PADDED
  } state_e;

  state_e state_q;
  logic [63:0][7:0] block_q;
  logic [5:0] at_q;
  logic [31:0] bytes_q;
  logic full_q, first_q, busy, fills;

  assign ready_o = state_q == MESSAGE && !full_q;
  assign fills = !full_q && (state_q == MESSAGE ? valid_i : state_q != PADDED);
  assign compresses_o = start_i ? has_prefix_i : full_q && !busy;
  assign idle_o = !fills && !full_q && !busy;
  assign done_o = state_q == PADDED && idle_o;

  function automatic logic [7:0] next_byte();
    logic [7:0][7:0] bits = 64'({bytes_q, 3'd0});
    if (state_q == MESSAGE) return end_i ? 8'h80 : byte_i;
    return state_q == LENGTH ? bits[7-32'(at_q[2:0])] : '0;
  endfunction

  always_ff @(posedge clk_i) begin
    if (fills) begin
      block_q[63-at_q] <= next_byte();
      at_q <= at_q + 1'b1;
      full_q <= at_q == '1;
      if (state_q == MESSAGE && !end_i) bytes_q <= bytes_q + 1;
      else if (state_q != LENGTH) state_q <= at_q == LENGTH_AT - 1 ? LENGTH : ZEROS;
      else if (at_q == '1) state_q <= PADDED;
    end else if (compresses_o) begin
      full_q  <= 1'b0;
      first_q <= 1'b0;
    end
    if (start_i || rst_i) begin
      state_q <= MESSAGE;
      at_q <= '0;
      bytes_q <= has_prefix_i ? 64 : 0;
      full_q <= 1'b0;
      first_q <= !has_prefix_i;
    end
  end

  coap_sha256_core u_core (
      .clk_i,
      .rst_i,
      .start_i(compresses_o),
      .first_i(start_i || first_q),
      .block_i(start_i ? prefix_i : block_q),
      .busy_o(busy),
      .digest_o
  );
endmodule
