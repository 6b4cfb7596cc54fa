// Has the last word on each verified request, as its first beat moves, and sends those that pass to
// the host: whole, or to a ring behind a prefix that names the sender.
module coap_delivery
  import stream_pkg::*;
  import ikernel_pkg::*;
  import coap_request_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Verified requests
    input  logic     valid_i,
    output logic     ready_o,
    input  logic     first_i,
    input  beat_t    beat_i,
    input  request_t request_i,
    input  verdict_e verdict_i,

    // Of the request's instance.
    input epoch_t    epoch_i,
    input ring_t     ring_i,
    input may_send_t may_send_i,

    // The final verdict, for the counters
    output logic     judges_o,
    output verdict_e verdict_o,

    // The requests that pass
    packet_out_if.ikernel to_host
);
  logic fits_ring, passes, passing_q;

  assign fits_ring = request_i.meta.length <= MAX_PREFIXED_BYTES;

  always_comb begin
    if (request_i.epoch != epoch_i) verdict_o = OWNER_LEFT;
    else if (verdict_i != PASSED) verdict_o = verdict_i;
    else if (ring_i != '0 && !fits_ring) verdict_o = TOO_LONG_FOR_RING;
    else if (!may_send(may_send_i, TO_HOST, request_i.meta.owner, ring_i)) verdict_o = MAY_NOT_SEND;
    else verdict_o = PASSED;
  end

  packet_out_if passed ();

  // The prefix holds back only a last beat, and no valid request is as short as one beat. So the
  // verdict cannot change once a part of the request has left.
  assign ready_o = passed.ready || !passes;
  assign judges_o = valid_i && ready_o && first_i;
  assign passes = first_i ? verdict_o == PASSED : passing_q;

  always_ff @(posedge clk_i) if (judges_o) passing_q <= passes;

  always_comb begin
    passed.valid = valid_i && passes;
    passed.beat = beat_i;
    passed.meta = request_i.meta;
    passed.meta.ring = ring_i;
  end

  sender_prefix u_prefix (.clk_i, .rst_i, .in(passed), .out(to_host));
endmodule
