// Holds one packet of up to BYTES for each instance, and plays it as a stream from registers.
// `owner_i` must stand while a packet is written or read.
module pktgen_templates
  import regs_pkg::*;
  import stream_pkg::*;
  import net_pkg::*;
  import ikernel_pkg::*;
#(
    parameter int unsigned BYTES = 2048  // a power of two
) (
    input logic clk_i,
    input logic rst_i,

    // The instance whose template is written or read
    input  instance_t owner_i,
    output length_t   wire_bytes_o,  // of its template, with headers, padding and gap

    // Stores a template
    input logic  write_i,
    input logic  first_i,
    input data_t data_i,
    input meta_t meta_i,

    // Starts a copy
    input  logic        start_i,
    input  logic [15:0] ip_id_i,
    output logic        can_start_o,
    output logic        reading_o,    // beats after the first are still to be read

    // The copy's beats
    output logic  valid_o,
    input  logic  ready_i,
    output beat_t beat_o,
    output meta_t meta_o
);
  localparam int unsigned BEATS = BYTES / BEAT_BYTES;
  typedef logic [$clog2(BEATS)-1:0] index_t;

  data_t beats[CARD_INSTANCES*BEATS];
  meta_t metas[CARD_INSTANCES];
  length_t wire_bytes[CARD_INSTANCES];

  index_t write_at_q, read_at_q;
  length_t left_q;

  assign wire_bytes_o = wire_bytes[owner_i];
  assign can_start_o = !valid_o || ready_i;

  function automatic length_t on_the_wire(length_t header_bytes);
    logic is_short = meta_i.length < MIN_FRAME_BYTES - header_bytes;
    return is_short ? MIN_FRAME_BYTES + WIRE_OVERHEAD_BYTES :
        meta_i.length + header_bytes + WIRE_OVERHEAD_BYTES;
  endfunction

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      automatic index_t at = first_i ? '0 : write_at_q;
      beats[{owner_i, at}] <= data_i;
      write_at_q <= at + 1'b1;
      if (first_i) begin
        metas[owner_i] <= meta_i;
        wire_bytes[owner_i] <= on_the_wire(udp_payload_offset(meta_i.has_tag));
      end
    end

    if (can_start_o) valid_o <= start_i || reading_o;
    if (can_start_o && (start_i || reading_o)) begin
      automatic index_t at = start_i ? '0 : read_at_q;
      automatic length_t left = start_i ? metas[owner_i].length : left_q;
      if (start_i) begin
        meta_o <= metas[owner_i];
        meta_o.ip_id <= ip_id_i;
      end
      beat_o.data <= beats[{owner_i, at}];
      beat_o.bytes <= beat_bytes(left);
      beat_o.last <= fits_beat(left);
      reading_o <= !fits_beat(left);
      read_at_q <= at + 1'b1;
      left_q <= after_beat(left);
    end

    if (rst_i) begin
      valid_o   <= 1'b0;
      reading_o <= 1'b0;
    end
  end
endmodule
