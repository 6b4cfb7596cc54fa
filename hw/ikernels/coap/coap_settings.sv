// What the host tells coap's instances: key, time and ring. Keys leave only for the verifier.
module coap_settings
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

    // For the request that arrives
    input  instance_t arriving_i,
    output epoch_t    arriving_epoch_o,

    // For the request that is being verified
    input  instance_t    verifying_i,
    output logic         has_key_o,
    output logic [511:0] key_o,
    output logic [ 31:0] time_o,

    // For the request that leaves
    input  instance_t leaving_i,
    output epoch_t    leaving_epoch_o,
    output ring_t     ring_o
);
  localparam int unsigned KEY_WORDS = 16;
  localparam logic [31:0] WRITE_ONLY = '1;

  logic [31:0] times[CARD_INSTANCES];
  ring_t rings[CARD_INSTANCES];
  epoch_t epochs[CARD_INSTANCES];  // may start at any value

  logic clears, writes;
  assign clears = access_i && operation_i == CLEAR;
  assign writes = access_i && operation_i == WRITE;

  logic [KEY_WORDS-1:0][31:0] keys[CARD_INSTANCES];
  logic [CARD_INSTANCES-1:0] has_key_q;

  always_ff @(posedge clk_i) begin
    if (clears || writes) begin
      automatic logic [31:0] value = clears ? '0 : data_i;
      for (int word = 0; word < KEY_WORDS; word++) begin
        if (clears || address_i == REG_KEY15 - word) keys[owner_i][word] <= value;
      end
      if (clears || address_i inside {[REG_KEY0 : REG_KEY15]}) has_key_q[owner_i] <= writes;
      if (clears || address_i == REG_TIME) times[owner_i] <= value;
      if (clears || address_i == REG_RING_ID) rings[owner_i] <= ring_t'(value);
      if (clears) epochs[owner_i] <= epochs[owner_i] + 1'b1;
    end
  end

  always_comb begin
    reply_o = '0;
    if (access_i) begin
      if (address_i inside {[REG_KEY0 : REG_KEY15], REG_RING_ID}) reply_o = reply(WRITE_ONLY);
      if (address_i == REG_TIME) reply_o = reply(times[owner_i]);
    end
  end

  assign arriving_epoch_o = epochs[arriving_i];
  assign has_key_o = has_key_q[verifying_i];
  assign key_o = keys[verifying_i];
  assign time_o = times[verifying_i];
  assign leaving_epoch_o = epochs[leaving_i];
  assign ring_o = rings[leaving_i];
endmodule
