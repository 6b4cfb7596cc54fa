`include "assert.svh"

// Reads the headers in a frame's first beat, which holds them all unless there are IP options.
module parser
  import regs_pkg::*;
  import stream_pkg::*;
  import net_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,  // for the assertions alone

    // A frame's first beat, and whether the path steers frames
    input logic       enable_i,
    input logic       valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // the payload is not parsed
    input data_t      data_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input length_t    bytes_i,
    input packet_id_t id_i,

    // The header a cycle later, and its classification three. Each stands until the next frame's
    output header_t         header_o,
    output classification_t classification_o
);
  typedef struct packed {
    logic enabled;
    logic is_ipv4;
    logic has_header;
    logic has_options;
    logic is_fragment;
    logic is_udp;
    logic is_roce;
  } flags_t;

  logic read_q, summed_q, lengths_agree_q;
  flags_t read_flags_q, flags_q;
  ipv4_t ip_q;
  length_t udp_length_q;
  sum_t ip_sum_front_q, ip_sum_back_q;

  function automatic sum_t sum_half(logic [$bits(ipv4_t)/2-1:0] half);
    sum_t sum = '0;
    for (int word = 0; word < $bits(half) / 16; word++) sum += sum_t'(half[16*word+:16]);
    return sum;
  endfunction

  function automatic outcome_e outcome();
    if (!flags_q.enabled) outcome = BYPASS_DISABLED;
    else if (!flags_q.is_ipv4) outcome = BYPASS_NOT_IPV4;
    else if (!flags_q.has_header) outcome = BYPASS_BAD_IP_HEADER;
    else if (flags_q.has_options) outcome = BYPASS_IP_OPTIONS;
    else if (!folds_to_ones(ip_sum_front_q + ip_sum_back_q)) outcome = BYPASS_BAD_IP_CHECKSUM;
    else if (flags_q.is_fragment) outcome = BYPASS_FRAGMENT;
    else if (!flags_q.is_udp) outcome = BYPASS_NOT_UDP;
    else if (!lengths_agree_q) outcome = BYPASS_BAD_LENGTH;
    else if (flags_q.is_roce) outcome = BYPASS_ROCE;
    else outcome = STEERED;
  endfunction

  function automatic census_e census();
    return !flags_q.is_ipv4 ? RECEIVED_NOT_IPV4 : flags_q.is_udp ? RECEIVED_UDP : RECEIVED_NOT_UDP;
  endfunction

  // Three stages, the last one first: classify, sum the IP header, and read the fields.
  always_ff @(posedge clk_i) begin
    if (summed_q) begin
      classification_o.outcome <= outcome();
      classification_o.census  <= census();
    end

    summed_q <= read_q;
    if (read_q) begin
      automatic length_t ip_length = swap16(ip_q.length);
      flags_q <= read_flags_q;
      ip_sum_front_q <= sum_half(ip_q[79:0]);
      ip_sum_back_q <= sum_half(ip_q[159:80]);
      lengths_agree_q <= ip_length >= IPV4_BYTES + UDP_BYTES && ip_length <= MAX_FRAME_BYTES &&
          udp_length_q == ip_length - IPV4_BYTES;
    end

    read_q <= valid_i;
    if (valid_i) begin
      automatic logic has_tag = swap16(data_i[8*12+:16]) == ETHERTYPE_VLAN;
      automatic length_t ip_offset = has_tag ? ETHERNET_BYTES + TAG_BYTES : ETHERNET_BYTES;
      automatic length_t udp_offset = has_tag ? ETHERNET_BYTES + TAG_BYTES + IPV4_BYTES :
          ETHERNET_BYTES + IPV4_BYTES;
      automatic logic [15:0] ethertype = swap16(has_tag ? data_i[8*16+:16] : data_i[8*12+:16]);
      automatic ipv4_t ip = has_tag ? data_i[8*18+:$bits(ipv4_t)] : data_i[8*14+:$bits(ipv4_t)];
      automatic udp_t udp = has_tag ? data_i[8*38+:$bits(udp_t)] : data_i[8*34+:$bits(udp_t)];
      automatic flags_t flags = '{
          enabled: enable_i,
          is_ipv4: bytes_i >= ip_offset && ethertype == ETHERTYPE_IPV4,
          has_header: bytes_i >= udp_offset && ip.version == 4 && ip.words >= 5,
          has_options: ip.words != 5,
          is_fragment: (swap16(ip.fragment) & 16'h3fff) != '0,
          is_udp: ip.protocol == PROTOCOL_UDP,
          is_roce: swap16(udp.destination) == ROCE_PORT
      };

      read_flags_q <= flags;
      ip_q <= ip;
      udp_length_q <= swap16(udp.length);
      header_o.is_candidate <= flags.enabled && flags.is_ipv4 && flags.is_udp && !flags.is_roce;
      header_o.has_udp_checksum <= udp.checksum != '0;
      header_o.datagram_end <= ip_offset + swap16(ip.length);
      header_o.meta <= '{
          id: id_i,
          destination_mac: swap48(data_i[0+:48]),
          source_mac: swap48(data_i[48+:48]),
          has_tag: has_tag,
          tag: has_tag ? swap16(data_i[8*14+:16]) : '0,
          ip_id: swap16(ip.id),
          source_ip: swap32(ip.source),
          destination_ip: swap32(ip.destination),
          source_port: swap16(udp.source),
          destination_port: swap16(udp.destination),
          length: swap16(ip.length) - (IPV4_BYTES + UDP_BYTES),
          default: '0
      };
    end
  end

  `DEBUG_ASSERT(only_a_first_beat_is_parsed, valid_i -> bytes_i != '0 && fits_beat(bytes_i))
endmodule
