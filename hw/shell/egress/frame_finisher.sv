`include "assert.svh"

// Completes a built frame in two cycles: folds its sums into checksums, and pads it.
module frame_finisher
  import stream_pkg::*;
  import net_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    // Frames without checksums. `draft_i` stands beside every beat
    input logic   valid_i,
    input logic   first_i,
    input logic   last_i,
    input data_t  data_i,
    input draft_t draft_i,

    // Complete frames, but for the ICRC of a ring message
    output logic   valid_o,
    output logic   first_o,
    output beat_t  beat_o,
    output built_t built_o,

    output logic idle_o  // the pipeline is empty
);
  // In bits from the start of an untagged frame.
  localparam int unsigned IP_CHECKSUM = 8 * 24;
  localparam int unsigned UDP_CHECKSUM = 8 * 40;
  localparam int unsigned TAG = 8 * 32'(TAG_BYTES);

  logic valid_q, first_q, is_ring_q, has_tag_q;
  beat_t beat_q;
  built_t built_q;
  sum_t ip_sum_q, udp_sum_q;

  assign idle_o = !valid_q && !valid_o;

  always_ff @(posedge clk_i) begin
    valid_o <= valid_q && !rst_i;
    if (valid_q) begin
      first_o <= first_q;
      beat_o  <= beat_q;
      if (first_q) begin
        automatic logic [15:0] ip = swap16(~fold(ip_sum_q));
        automatic logic [15:0] udp = '0;  // which means that there is none
        if (!is_ring_q) udp = folds_to_ones(udp_sum_q) ? '1 : swap16(~fold(udp_sum_q));
        if (has_tag_q) begin
          beat_o.data[TAG+IP_CHECKSUM+:16]  <= ip;
          beat_o.data[TAG+UDP_CHECKSUM+:16] <= udp;
        end else begin
          beat_o.data[IP_CHECKSUM+:16]  <= ip;
          beat_o.data[UDP_CHECKSUM+:16] <= udp;
        end
        built_o <= built_q;
      end
    end

    valid_q <= valid_i && !rst_i;
    if (valid_i) begin
      automatic length_t length = padded(draft_i.frame.length);
      first_q <= first_i;
      beat_q <= '{
          last: last_i,
          bytes: last_i && length[5:0] != '0 ? count_t'(length[5:0]) : count_t'(BEAT_BYTES),
          data: data_i
      };
      if (first_i) begin
        is_ring_q <= draft_i.is_ring;
        has_tag_q <= draft_i.has_tag;
        ip_sum_q <= draft_i.ip_sum + draft_i.address_sum;
        udp_sum_q <= draft_i.udp_sum + draft_i.address_sum;
        built_q <= '{
            traffic_class: draft_i.traffic_class,
            icrc_offset: draft_i.is_ring ? draft_i.frame.length - ICRC_BYTES : '0,
            frame: '{id: draft_i.frame.id, length: length}
        };
      end
    end
  end

  `DEBUG_ASSERT(frames_come_whole, valid_i && !first_i -> valid_q && !beat_q.last)
  `DEBUG_ASSERT(no_frame_is_undersize, valid_o -> built_o.frame.length >= MIN_FRAME_BYTES)
endmodule
