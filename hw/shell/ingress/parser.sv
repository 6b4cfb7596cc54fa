// Reads the headers in a frame's first beat, which holds them all unless there are IP options.
// The result appears a cycle later, and stands until the next frame's.
module parser
  import regs_pkg::*;
  import stream_pkg::*;
  import net_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,

    input logic       enable_i,
    input logic       valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // the payload is not parsed
    input data_t      data_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input length_t    bytes_i,
    input packet_id_t id_i,

    output header_t header_o
);
  function automatic header_t parse();
    header_t header;
    logic has_tag = swap16(data_i[8*12+:16]) == ETHERTYPE_VLAN;
    length_t ip_offset = has_tag ? ETHERNET_BYTES + TAG_BYTES : ETHERNET_BYTES;
    logic [15:0] ethertype = swap16(has_tag ? data_i[8*16+:16] : data_i[8*12+:16]);
    ipv4_t ip = has_tag ? data_i[8*18+:$bits(ipv4_t)] : data_i[8*14+:$bits(ipv4_t)];
    udp_t udp = has_tag ? data_i[8*38+:$bits(udp_t)] : data_i[8*34+:$bits(udp_t)];

    logic is_ipv4 = bytes_i >= ip_offset && ethertype == ETHERTYPE_IPV4;
    logic is_udp = ip.protocol == PROTOCOL_UDP;
    logic has_header = bytes_i >= ip_offset + IPV4_BYTES && ip.version == 4 && ip.words >= 5;
    logic is_fragment = (swap16(ip.fragment) & 16'h3fff) != '0;
    length_t ip_length = swap16(ip.length);
    logic lengths_agree = ip_length >= IPV4_BYTES + UDP_BYTES && ip_length <= MAX_FRAME_BYTES &&
        swap16(udp.length) == ip_length - IPV4_BYTES;

    header.meta = '{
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
        length: ip_length - IPV4_BYTES - UDP_BYTES,
        default: '0
    };
    header.has_udp_checksum = udp.checksum != '0;
    header.census = !is_ipv4 ? RECEIVED_NOT_IPV4 : is_udp ? RECEIVED_UDP : RECEIVED_NOT_UDP;

    if (!enable_i) header.outcome = BYPASS_DISABLED;
    else if (!is_ipv4) header.outcome = BYPASS_NOT_IPV4;
    else if (!has_header) header.outcome = BYPASS_BAD_IP_HEADER;
    else if (ip.words != 5) header.outcome = BYPASS_IP_OPTIONS;
    else if (fold(sum_ipv4(ip)) != '1) header.outcome = BYPASS_BAD_IP_CHECKSUM;
    else if (is_fragment) header.outcome = BYPASS_FRAGMENT;
    else if (!is_udp) header.outcome = BYPASS_NOT_UDP;
    else if (!lengths_agree) header.outcome = BYPASS_BAD_LENGTH;
    else if (swap16(udp.destination) == ROCE_PORT) header.outcome = BYPASS_ROCE;
    else header.outcome = STEERED;
    return header;
  endfunction

  always_ff @(posedge clk_i) if (valid_i) header_o <= parse();
endmodule
