// HMAC-SHA-256 (RFC 2104) of a stream of bytes. Both hashes take the key as they start, so a key
// that changes later does not affect the message.
module coap_hmac (
    input logic clk_i,
    input logic rst_i,

    // Begins a message
    input logic         start_i,  // at any time
    input logic [511:0] key_i,    // its first byte highest, padded with zeros

    // The message's bytes
    input  logic       valid_i,
    output logic       ready_o,
    input  logic       end_i,    // in place of a byte
    input  logic [7:0] byte_i,

    // The result
    output logic         done_o,
    output logic [255:0] mac_o,
    output logic [  7:0] inner_blocks_o,
    output logic         idle_o
);
  localparam logic [511:0] INNER_PAD = {64{8'h36}};
  localparam logic [511:0] OUTER_PAD = {64{8'h5c}};
  // The outer message is always a block and a digest, 768 bits.
  localparam logic [255:0] OUTER_PADDING = {8'h80, 248'd768};

  logic [255:0] inner_digest;
  logic inner_compresses, inner_done, inner_idle, outer_busy, finishes, finishing_q;

  coap_sha256 u_inner (
      .*,
      .has_prefix_i(1'b1),
      .prefix_i(key_i ^ INNER_PAD),
      .compresses_o(inner_compresses),
      .done_o(inner_done),
      .digest_o(inner_digest),
      .idle_o(inner_idle)
  );

  // The inner hash has at least two blocks, so the outer one has long finished its first.
  assign finishes = inner_done && !finishing_q;

  coap_sha256_core u_outer (
      .clk_i,
      .rst_i,
      .start_i(start_i || finishes),
      .first_i(start_i),
      .block_i(start_i ? key_i ^ OUTER_PAD : {inner_digest, OUTER_PADDING}),
      .busy_o(outer_busy),
      .digest_o(mac_o)
  );

  always_ff @(posedge clk_i) begin
    if (finishes) finishing_q <= 1'b1;
    if (start_i || rst_i) finishing_q <= 1'b0;
    if (inner_compresses) inner_blocks_o <= start_i ? 8'd1 : inner_blocks_o + 1'b1;
  end

  assign done_o = finishing_q && !outer_busy;
  assign idle_o = inner_idle && !finishes && !outer_busy;
endmodule
