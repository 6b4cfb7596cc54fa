// Writes the invariant CRC into the zeros that end a ring message. Every frame takes two cycles.
//
// The CRC always advances by a whole beat. For the last one it is then wound back over the zeros
// that do not belong to it, which costs less than shifting the beat.
module icrc_inserter
  import stream_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input logic   valid_i,
    input logic   first_i,
    input beat_t  beat_i,
    input built_t built_i,

    output logic   valid_o,
    output beat_t  beat_o,
    output built_t built_o,
    output logic   idle_o
);
  typedef logic [31:0] crc_t;
  localparam crc_t POLYNOMIAL = 32'hedb88320;

  function automatic crc_t past_zero_byte(crc_t crc);
    for (int i = 0; i < 8; i++) crc = (crc >> 1) ^ (crc[0] ? POLYNOMIAL : '0);
    return crc;
  endfunction

  function automatic crc_t before_two_zeros(crc_t crc);
    for (int i = 0; i < 16; i++) crc = crc[31] ? ((crc ^ POLYNOMIAL) << 1) | 1 : crc << 1;
    return crc;
  endfunction

  // At 256n + v: the CRC of byte v followed by n zeros.
  crc_t advance_rom[256*BEAT_BYTES];
  // At 32n + b: what bit b of a CRC was 4n + 2 zeros earlier.
  crc_t rewind_rom[32*BEAT_BYTES/4];

  initial begin
    automatic crc_t crc;
    for (int i = 0; i < $size(advance_rom); i++) begin
      crc = past_zero_byte(i % 64 == 0 ? i / 64 : crc);
      advance_rom[256*(i%64)+i/64] = crc;
    end
    for (int i = 0; i < $size(rewind_rom); i++) begin
      crc = before_two_zeros(i % 16 == 0 ? 32'd1 << i / 16 : before_two_zeros(crc));
      rewind_rom[32*(i%16)+i/16] = crc;
    end
  end

  function automatic crc_t advance(crc_t crc, data_t data);
    data[31:0] ^= crc;
    crc = '0;
    for (int i = 0; i < BEAT_BYTES; i++) crc ^= advance_rom[{6'(BEAT_BYTES-1-i), data[8*i+:8]}];
    return crc;
  endfunction

  function automatic crc_t rewind(crc_t crc, logic [3:0] words);
    crc_t earlier = '0;
    for (int i = 0; i < 32; i++) earlier ^= rewind_rom[{words, 5'(i)}] & {32{crc[i]}};
    return earlier;
  endfunction

  // RoCE starts a CRC of all ones on eight bytes of ones. The first four cancel out, so starting
  // from zero on an Ethernet header of ten zeros and four ones is the same.
  function automatic data_t invariant(data_t data);
    data[0+:8*10] = '0;
    data[8*10+:32] = '1;
    data[8*15+:8] = '1;  // type of service
    data[8*22+:8] = '1;  // time to live
    data[8*24+:16] = '1;  // IP checksum
    data[8*40+:16] = '1;  // UDP checksum
    data[8*46+:8] = '1;  // congestion bits of the BTH
    return data;
  endfunction

  logic valid_q;
  beat_t beat_q;
  built_t built_q;
  crc_t crc_q;
  logic [15:0] spill_q;
  // From the start of beat_q to the ICRC: 2 more than a multiple of 4, and -2 if it began earlier.
  logic signed [15:0] distance_q;

  assign idle_o = !valid_q && !valid_o;

  always_ff @(posedge clk_i) begin
    valid_o <= valid_q;
    if (valid_q) begin
      automatic beat_t beat = beat_q;
      if (built_q.icrc_offset != '0 && distance_q < 0) begin
        beat.data[15:0] = spill_q;
      end else if (built_q.icrc_offset != '0 && fits_beat(distance_q)) begin
        automatic logic [3:0] word = distance_q[5:2];
        automatic crc_t icrc = ~rewind(crc_q, ~word);
        beat.data[{word, 5'd16}+:16] = icrc[15:0];
        if (word != '1) beat.data[{word+1'b1, 5'd0}+:16] = icrc[31:16];
        spill_q <= icrc[31:16];
      end
      beat_o  <= beat;
      built_o <= built_q;
    end

    valid_q <= valid_i;
    if (valid_i) begin
      beat_q  <= beat_i;
      built_q <= built_i;
      if (built_i.icrc_offset != '0) begin
        automatic data_t data = beat_i.data;
        if (first_i) data = invariant(data);
        crc_q <= advance(first_i ? '0 : crc_q, data);
        distance_q <= first_i ? built_i.icrc_offset : distance_q - 16'(BEAT_BYTES);
      end
    end

    if (rst_i) begin
      valid_q <= 1'b0;
      valid_o <= 1'b0;
    end
  end
endmodule
