// The coap ikernel's SHA-256 or HMAC, on its own, for the published test vectors.
module hashes (
    input logic clk_i,
    input logic rst_i,

    input logic         keyed_i,
    input logic         start_i,
    input logic [511:0] key_i,

    input  logic       valid_i,
    output logic       ready_o,
    input  logic       end_i,
    input  logic [7:0] byte_i,

    output logic         done_o,
    output logic [255:0] result_o
);
  logic [1:0] ready, done;
  logic [1:0][255:0] result;

  /* verilator lint_off PINCONNECTEMPTY */  // the ikernel's tests cover these
  coap_sha256 u_sha256 (
      .*,
      .has_prefix_i(1'b0),
      .prefix_i('0),
      .valid_i(valid_i && !keyed_i),
      .ready_o(ready[0]),
      .compresses_o(),
      .done_o(done[0]),
      .digest_o(result[0]),
      .idle_o()
  );

  coap_hmac u_hmac (
      .*,
      .valid_i(valid_i && keyed_i),
      .ready_o(ready[1]),
      .done_o(done[1]),
      .mac_o(result[1]),
      .inner_blocks_o(),
      .idle_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  assign ready_o  = ready[keyed_i];
  assign done_o   = done[keyed_i];
  assign result_o = result[keyed_i];
endmodule
