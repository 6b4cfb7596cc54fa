// Compares a get's key with its entry's, and answers it. Every other request goes to the host.
// Requests leave in the order they came, and take three cycles and one for each further beat.
module memcached_responder
  import stream_pkg::*;
  import ikernel_pkg::*;
  import memcached_types_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic   valid_i,
    input  found_t found_i,
    output logic   pop_o,

    input  logic  body_valid_i,
    input  data_t body_i,
    output logic  body_pop_o,

    packet_in_if.ikernel  requests,
    packet_out_if.ikernel to_host,
    packet_out_if.ikernel to_net,
    input may_send_t      may_send_i,

    output instance_t   marked_o,
    input  logic [15:0] mark_i,

    output logic    miss_valid_o,
    output client_t miss_client_o,
    output stamp_t  miss_at_o,
    input  logic    miss_ready_i,

    output tally_t tally_o,
    output logic   done_o
);
  localparam int unsigned REQUEST_KEY = HEADER_BYTES + $bits("get ") / 8;
  localparam int unsigned MARK_AT = HEADER_BYTES - 2;
  localparam count_t NEAR_KEY_BYTES = count_t'(BEAT_BYTES - LABEL_BYTES);  // in the first word
  localparam logic [47:0] ONLY_DATAGRAM = 48'h0000_0100_0000;  // the header behind the id

  typedef enum logic [2:0] {
    TAKE,
    COMPARE_FAR,  // the rest of a long key
    JUDGE,
    FIRST,
    REST
  } state_e;

  state_e state_q;
  beat_t request_q;
  meta_t meta_q;
  data_t answer_q;
  logic is_get_q, is_set_q, hit_q, allowed_q;
  logic more_request_q;
  count_t far_bytes_q;
  logic [4:0] more_words_q;
  length_t answer_left_q;

  /* verilator lint_off UNUSEDSIGNAL */  // the lookup has judged the rest
  label_t label, body_label;
  /* verilator lint_on UNUSEDSIGNAL */
  logic has_body, allowed, judges, has_more, sends, advances;

  assign label = label_t'(found_i.head);
  assign body_label = label_t'(body_i);
  assign has_body = found_i.candidate && !fits_beat(length_t'(label.length));
  assign pop_o = state_q == TAKE && valid_i && requests.valid && (body_valid_i || !has_body);

  assign allowed = hit_q ? may_send(may_send_i, TO_NET, meta_q.owner, '0) :
      may_send(may_send_i, TO_HOST, meta_q.owner, meta_q.ring);
  assign miss_valid_o = state_q == JUDGE && is_get_q && !hit_q && allowed;
  assign judges = state_q == JUDGE && (!miss_valid_o || miss_ready_i);

  // Of the request and the entry, one is sent and the other is thrown away.
  assign has_more = hit_q ? more_words_q != '0 && body_valid_i : more_request_q && requests.valid;
  assign sends = allowed_q && (state_q == FIRST || state_q == REST && has_more);
  assign to_net.valid = sends && hit_q;
  assign to_host.valid = sends && !hit_q;
  assign advances = state_q == FIRST && (!allowed_q || (hit_q ? to_net.ready : to_host.ready));
  assign requests.ready = pop_o ||
      state_q == REST && more_request_q && (!to_host.valid || to_host.ready);
  assign body_pop_o = pop_o && has_body ||
      state_q == REST && more_words_q != '0 && body_valid_i && (!to_net.valid || to_net.ready);
  assign done_o = (advances || state_q == REST) && !more_request_q && more_words_q == '0;

  assign marked_o = meta_q.owner;
  assign to_host.meta = meta_q;
  assign to_host.beat = state_q == REST ? requests.beat : request_q;

  always_comb begin
    to_net.meta = reply_to(meta_q);
    to_net.meta.ring = '0;
    to_net.beat.data = state_q == REST ? body_i : answer_q;
    to_net.beat.bytes = beat_bytes(answer_left_q);
    to_net.beat.last = fits_beat(answer_left_q);
  end

  always_comb begin
    tally_o = '{owner: meta_q.owner, counts: '0};
    if (judges) begin
      tally_o.counts[is_get_q ? GETS_SEEN : is_set_q ? SETS : OTHER_REQUESTS] = 1'b1;
      tally_o.counts[HITS] = hit_q && allowed;
      tally_o.counts[MISSES] = is_get_q && !hit_q;
      tally_o.counts[hit_q ? DROPPED_HITS : DROPPED_REQUESTS] = !allowed;
    end
  end

  function automatic logic same_start(data_t a, data_t b, count_t bytes);
    return truncate(a ^ b, bytes) == '0;
  endfunction

  always_ff @(posedge clk_i) begin
    if (pop_o) begin
      automatic data_t entry = has_body ? body_i : found_i.head;
      automatic logic is_far = found_i.candidate && label.key_length > NEAR_KEY_BYTES;
      // The body may since have gone to another entry of its page.
      hit_q <= found_i.candidate && (!has_body || body_label.filled_at == label.filled_at) &&
          same_start(requests.beat.data >> 8 * REQUEST_KEY, entry >> 8 * LABEL_BYTES,
                     is_far ? NEAR_KEY_BYTES : label.key_length);
      entry[$bits(label_t)-1:0] = {VALUE_TEXT, ONLY_DATAGRAM, net_pkg::swap16(found_i.client.id)};
      answer_q <= entry;
      answer_left_q <= length_t'(label.length);
      more_words_q <= has_body ? words_in(label.length) - 1'b1 : '0;
      far_bytes_q <= label.key_length - NEAR_KEY_BYTES;

      request_q <= requests.beat;
      more_request_q <= !requests.beat.last;
      meta_q <= requests.meta;
      meta_q.ring <= requests.meta.length <= MAX_PREFIXED_BYTES ? found_i.ring : '0;
      is_get_q <= found_i.is_get;
      is_set_q <= found_i.is_set;
      miss_client_o <= found_i.client;
      miss_at_o <= found_i.at;
      state_q <= is_far ? COMPARE_FAR : JUDGE;
    end else begin
      if (requests.valid && requests.ready) more_request_q <= !requests.beat.last;
      if (body_pop_o) more_words_q <= more_words_q - 1'b1;
    end

    if (state_q == COMPARE_FAR && requests.valid && body_valid_i) begin
      automatic data_t rest = data_t'({requests.beat.data, request_q.data} >>
                                      8 * (REQUEST_KEY + 32'(NEAR_KEY_BYTES)));
      if (!same_start(rest, body_i, far_bytes_q & 7'hf)) hit_q <= 1'b0;
      state_q <= JUDGE;
    end
    if (judges) begin
      if (mark_i != '0 && request_q.bytes >= count_t'(HEADER_BYTES)) begin
        request_q.data[8*MARK_AT+:16] <= net_pkg::swap16(mark_i);
      end
      allowed_q <= allowed;
      state_q <= FIRST;
    end
    if (to_net.valid && to_net.ready) answer_left_q <= after_beat(answer_left_q);
    if (advances) state_q <= REST;
    if (done_o || rst_i) state_q <= TAKE;
  end
endmodule
