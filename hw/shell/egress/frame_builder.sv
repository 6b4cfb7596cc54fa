// Puts headers before a payload: those of a UDP datagram, or of a RoCE v2 UC SEND Only for a ring
// message. Payloads end in zeros, which become the padding and the room for an ICRC.
// It gives a beat in every cycle, and holds its input back only for a frame's extra beat.
module frame_builder
  import stream_pkg::*;
  import net_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic     valid_i,
    output logic     ready_o,
    input  data_t    data_i,
    input  logic     last_i,
    input  emitted_t packet_i,

    input  ring_origin_t  ring_origin_i,
    input  ring_context_t ring_context_i,  // of the ring that packet_i names
    output logic          ring_sent_o,

    output logic   valid_o,
    output logic   first_o,
    output beat_t  beat_o,
    output built_t built_o
);
  localparam length_t BTH_BYTES = 12;
  localparam length_t ICRC_BYTES = 4;
  localparam logic [7:0] UC_SEND_ONLY = 8'h24;
  localparam logic [15:0] DEFAULT_PKEY = 16'hffff;
  localparam logic [7:0] TTL = 64;

  // The sizes of the three kinds of header, in bits.
  localparam int unsigned PLAIN = 8 * 32'(udp_payload_offset(1'b0));
  localparam int unsigned TAGGED = 8 * 32'(udp_payload_offset(1'b1));
  localparam int unsigned RING = PLAIN + 8 * 32'(BTH_BYTES);
  localparam int unsigned BEAT = $bits(data_t);

  function automatic ipv4_t ip_header(logic [31:0] source, logic [31:0] destination,
                                      length_t udp_length);
    ipv4_t ip = '{
        version: 4,
        words: 5,
        length: swap16(IPV4_BYTES + udp_length),
        id: swap16(packet_i.meta.ip_id),
        ttl: TTL,
        protocol: PROTOCOL_UDP,
        source: swap32(source),
        destination: swap32(destination),
        default: '0
    };
    ip.checksum = ~fold(sum_ipv4(ip));
    return ip;
  endfunction

  // Headers sit at the top of a beat, as if they were the end of a payload beat before the first.
  function automatic data_t datagram_headers();
    /* verilator lint_off UNUSEDSIGNAL */  // the rest of it is not for the wire
    meta_t meta = packet_i.meta;
    /* verilator lint_on UNUSEDSIGNAL */
    length_t udp_length = UDP_BYTES + meta.length;
    ipv4_t ip = ip_header(meta.source_ip, meta.destination_ip, udp_length);
    udp_t udp = '{
        source: swap16(meta.source_port),
        destination: swap16(meta.destination_port),
        length: swap16(udp_length),
        checksum: '0
    };
    logic [95:0] macs = {swap48(meta.source_mac), swap48(meta.destination_mac)};
    logic [15:0] checksum = ~fold(
        packet_i.sum + sum_pseudo_header(udp_length) + sum_t'(ip.source) + sum_t'(ip.destination) +
        sum_t'(udp[31:0]) + sum_t'(udp.length));
    udp.checksum = checksum == '0 ? '1 : checksum;  // 0 would mean that there is none
    if (!meta.has_tag) return {udp, ip, swap16(ETHERTYPE_IPV4), macs, (BEAT - PLAIN)'(0)};
    return {
      udp, ip, swap16(ETHERTYPE_IPV4), swap16(meta.tag), swap16(ETHERTYPE_VLAN), macs,
      (BEAT - TAGGED)'(0)
    };
  endfunction

  function automatic data_t ring_headers(logic [1:0] pad);
    length_t udp_length = UDP_BYTES + BTH_BYTES + packet_i.meta.length + 16'(pad) + ICRC_BYTES;
    ipv4_t ip = ip_header(ring_origin_i.ip, ring_context_i.ip, udp_length);
    udp_t udp = '{
        source: swap16(ring_origin_i.source_port),
        destination: swap16(ring_origin_i.destination_port),
        length: swap16(udp_length),
        checksum: '0
    };
    logic [95:0] bth = {
      swap32(32'(ring_context_i.psn)),
      swap32(32'(ring_context_i.qp_number)),
      swap32({UC_SEND_ONLY, 2'b00, pad, 4'h0, DEFAULT_PKEY})
    };
    return {
      bth, udp, ip, swap16(ETHERTYPE_IPV4), swap48(ring_origin_i.mac), swap48(ring_context_i.mac),
      (BEAT - RING)'(0)
    };
  endfunction

  logic first_q, extra_beat_q, is_ring_q, has_tag_q;
  length_t left_q;
  data_t previous_q;

  assign ready_o = !extra_beat_q;
  assign ring_sent_o = valid_i && first_q && packet_i.meta.ring != '0;

  always_ff @(posedge clk_i) begin
    valid_o <= valid_i || extra_beat_q;
    if (valid_i || extra_beat_q) begin
      automatic logic is_ring = first_q ? packet_i.meta.ring != '0 : is_ring_q;
      automatic logic has_tag = first_q ? packet_i.meta.has_tag : has_tag_q;
      automatic length_t left = left_q;
      /* verilator lint_off UNUSEDSIGNAL */  // each kind of header takes its own part
      automatic data_t previous = previous_q;
      automatic data_t next = extra_beat_q ? '0 : data_i;
      /* verilator lint_on UNUSEDSIGNAL */

      if (first_q) begin
        automatic logic [1:0] pad = -packet_i.meta.length[1:0];
        automatic length_t icrc_offset = '0;
        if (is_ring) begin
          previous = ring_headers(pad);
          icrc_offset = length_t'(RING / 8) + packet_i.meta.length + 16'(pad);
          left = padded(icrc_offset + ICRC_BYTES);
        end else begin
          previous = datagram_headers();
          left = padded(udp_payload_offset(has_tag) + packet_i.meta.length);
        end
        built_o <= '{
            traffic_class: class_of(packet_i.meta.owner),
            icrc_offset: icrc_offset,
            frame: '{id: packet_i.meta.id, length: left}
        };
      end

      if (is_ring) beat_o.data <= {next[BEAT-RING-1:0], previous[BEAT-1-:RING]};
      else if (has_tag) beat_o.data <= {next[BEAT-TAGGED-1:0], previous[BEAT-1-:TAGGED]};
      else beat_o.data <= {next[BEAT-PLAIN-1:0], previous[BEAT-1-:PLAIN]};
      beat_o.bytes <= beat_bytes(left);
      beat_o.last <= fits_beat(left);
      first_o <= first_q;

      previous_q <= data_i;
      is_ring_q <= is_ring;
      has_tag_q <= has_tag;
      left_q <= after_beat(left);
      first_q <= fits_beat(left);
      extra_beat_q <= last_i && !fits_beat(left);
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      first_q <= 1'b1;
      extra_beat_q <= 1'b0;
    end
  end
endmodule
