// Carries out jobs in DRAM in their order, so that a lookup sees every fill and write before it.
// Requests go on to the lookup. The host's datagrams leave here, filling the cache as they pass.
module memcached_store
  import stream_pkg::*;
  import ikernel_pkg::*;
  import memcached_types_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // some of it is for the lookup
    input  job_t job_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic ready_o,

    input  logic lookup_full_i,
    output logic lookup_push_o,

    packet_in_if.ikernel  replies,
    packet_out_if.ikernel to_net,
    input may_send_t      may_send_i,

    memcached_access_if.client access,

    output tally_t tally_o,
    output logic   dropped_o
);
  logic streaming_q, allowed_q, writes_body_q;
  logic sent_q, written_q;  // the beat goes both ways, each in its own time
  logic [4:0] word_q;

  logic from_host, is_fill, begins, touches_head, begun, sends, writes;

  assign from_host = job_i.origin.from_host;
  assign is_fill = job_i.action == FILL;
  assign begins = valid_i && !streaming_q && (from_host ? replies.valid : !lookup_full_i);
  assign touches_head = job_i.action inside {LOOK_UP, FILL, CHANGE_KEY};
  assign begun = begins && (!touches_head || access.ready);

  assign sends = streaming_q && allowed_q && !sent_q;
  assign writes = streaming_q && writes_body_q && !written_q;
  assign replies.ready = streaming_q && (!sends || to_net.ready) && (!writes || access.ready);

  assign ready_o = streaming_q ? replies.valid && replies.ready && replies.beat.last :
      begun && !from_host;
  assign lookup_push_o = begun && !from_host && job_i.last;

  assign to_net.valid = sends && replies.valid;
  assign to_net.beat = replies.beat;
  assign to_net.meta = replies.meta;

  assign access.valid = streaming_q ? writes && replies.valid : begins && touches_head;
  assign access.last = !streaming_q || replies.beat.last;
  assign access.destination = job_i.action == LOOK_UP ? TO_HEADS : NOWHERE;
  assign access.owner = job_i.origin.client.owner;
  assign access.address = streaming_q ? job_i.body + address_t'(word_q) : job_i.head;

  always_comb begin
    access.data  = replies.beat.data;
    access.bytes = '1;
    if (valid_i && word_q == '0) begin
      access.data[$bits(label_t)-1:0] = label_t'{
          expiry: job_i.expiry,
          zeros: '0,
          key_length: job_i.key_length,
          length: is_fill ? job_i.origin.length[10:0] : '0,
          filled_at: job_i.origin.at
      };
      if (!is_fill) access.bytes = (64'd1 << LABEL_BYTES) - 1;
      if (!job_i.retimes) access.bytes &= ~EXPIRY_BYTES;
    end
  end

  logic allowed;
  assign allowed = may_send(may_send_i, TO_NET, job_i.origin.client.owner, '0);
  assign dropped_o = begun && from_host && !allowed;

  always_comb begin
    tally_o = '{owner: job_i.origin.client.owner, counts: '0};
    if (begun && from_host) begin
      tally_o.counts[job_i.opening == VALUE ? VALUE_REPLIES : OTHER_REPLIES] = 1'b1;
      tally_o.counts[FILLS] = is_fill;
    end
  end

  always_ff @(posedge clk_i) begin
    if (begun && from_host) begin
      streaming_q <= 1'b1;
      allowed_q <= allowed;
      writes_body_q <= is_fill && !replies.beat.last;
    end
    if (streaming_q && replies.valid) begin
      sent_q <= !replies.ready && (sent_q || to_net.ready);
      written_q <= !replies.ready && (written_q || access.ready);
      if (replies.ready) begin
        word_q <= replies.beat.last ? '0 : word_q + 1'b1;
        streaming_q <= !replies.beat.last;
      end
    end
    if (rst_i) begin
      {streaming_q, sent_q, written_q} <= '0;
      word_q <= '0;
    end
  end
endmodule
