`include "assert.svh"

// Takes datagrams from both sides in turn, and cuts them into pieces where the server would: at
// spaces and line ends, and else after 16 bytes. One piece a cycle. After each line it waits for
// the parser to say how much data follows, which then passes at a beat a cycle.
//
// Each beat that it takes must have room in that side's queue.
module memcached_scanner
  import stream_pkg::*;
  import ikernel_pkg::*;
  import memcached_types_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input stamp_t now_i,
    input logic   enable_i,

    packet_in_if.ikernel from_net,
    packet_in_if.ikernel from_host,
    input logic [1:0]    room_i,  // from_net's queue in bit 0

    output logic    valid_o,
    output piece_t  piece_o,
    output origin_t origin_o,
    input  logic    ready_i,
    input  resume_t resume_i
);
  localparam logic [7:0] BINARY_MAGIC = 8'h80;
  localparam int unsigned WINDOW_BYTES = PIECE_BYTES + 2;  // a full piece and its CR LF
  typedef logic [8*WINDOW_BYTES-1:0] window_t;

  typedef enum logic [1:0] {
    EMPTY,
    SCANNING,
    WAITING,
    DRAINING
  } state_e;

  state_e state_q;
  origin_t origin_q;
  data_t data_q;
  length_t cursor_q;  // from the start of data_q
  length_t left_q;
  logic last_q, opening_q, new_line_q, extras_q;

  logic side, wants_beat, takes, takes_last, scans;

  memcached_turns u_turns (
      .*,
      .wants_i({from_host.valid, from_net.valid} & room_i),
      .turn_o(side),
      .moves_i(takes),
      .last_i(takes_last)
  );

  assign wants_beat = state_q == EMPTY ? enable_i :
      state_q == DRAINING || (state_q == SCANNING && cursor_q >= length_t'(BEAT_BYTES));
  assign from_net.ready = wants_beat && !side && room_i[0];
  assign from_host.ready = wants_beat && side && room_i[1];
  assign takes = from_net.valid && from_net.ready || from_host.valid && from_host.ready;
  assign takes_last = side ? from_host.beat.last : from_net.beat.last;
  assign scans = state_q == SCANNING && !wants_beat && (!valid_o || ready_i);

  function automatic origin_t arriving();
    logic [47:0] header = side ? from_host.beat.data[47:0] : from_net.beat.data[47:0];
    origin_t origin;
    origin.from_host = side;
    origin.opens = header[31:16] == '0;
    origin.whole = origin.opens && net_pkg::swap16(header[47:32]) == 16'd1;
    origin.length = side ? from_host.meta.length : from_net.meta.length;
    origin.client.owner = side ? from_host.meta.owner : from_net.meta.owner;
    origin.client.ip = side ? from_host.meta.destination_ip : from_net.meta.source_ip;
    origin.client.port = side ? from_host.meta.destination_port : from_net.meta.source_port;
    origin.client.id = net_pkg::swap16(header[15:0]);
    origin.at = now_i;
    return origin;
  endfunction

  // The next beat already stands at the port, so the window can reach into it.
  function automatic window_t window_at_cursor();
    logic [$bits(window_t)+$bits(data_t)-1:0] both = {window_t'(0), data_q};
    if (!last_q) begin
      both[$bits(data_t)+:$bits(window_t)] =
          side ? window_t'(from_host.beat.data) : window_t'(from_net.beat.data);
    end
    return both[{1'b0, cursor_q[5:0], 3'd0}+:$bits(window_t)];
  endfunction

  function automatic logic [4:0] first_set(logic [PIECE_BYTES-1:0] bits);
    first_set = 5'(PIECE_BYTES);
    for (int i = PIECE_BYTES - 1; i >= 0; i--) if (bits[i]) first_set = 5'(i);
  endfunction

  // Cuts the text at the start of the window. A run of spaces or NULs is one empty piece.
  function automatic void cut(input window_t window, output piece_t piece, output logic [4:0] used);
    logic [WINDOW_BYTES-1:0] space, nul, lf, cr, crlf;
    for (int i = 0; i < WINDOW_BYTES; i++) begin
      space[i] = window[8*i+:8] == " ";
      nul[i] = window[8*i+:8] == '0;
      lf[i] = window[8*i+:8] == "\n";
      cr[i] = window[8*i+:8] == "\r";
    end
    crlf = cr & (lf >> 1);

    piece = '0;
    piece.length = first_set(PIECE_BYTES'(space | nul | lf | crlf));
    piece.text = text_t'(window) & ~({$bits(text_t) {1'b1}} << {piece.length, 3'd0});
    if (space[piece.length]) piece.ending = SPACE;
    else if (nul[piece.length]) piece.ending = NUL;
    else if (lf[piece.length]) piece.ending = LF;
    else if (crlf[piece.length]) piece.ending = CRLF;

    if (space[0] || nul[0]) used = first_set(~PIECE_BYTES'(space[0] ? space : nul));
    else used = piece.length + (piece.ending == MORE ? 5'd0 : piece.ending == CRLF ? 5'd2 : 5'd1);
  endfunction

  always_ff @(posedge clk_i) begin
    if (ready_i) valid_o <= 1'b0;

    if (takes) begin
      data_q <= side ? from_host.beat.data : from_net.beat.data;
      last_q <= takes_last;
      cursor_q <= cursor_q - length_t'(BEAT_BYTES);
      if (state_q == DRAINING && takes_last) state_q <= EMPTY;
      if (state_q == EMPTY) begin
        automatic origin_t origin = arriving();
        origin_q <= origin;
        cursor_q <= length_t'(HEADER_BYTES);
        left_q <= origin.length > length_t'(HEADER_BYTES) ?
            origin.length - length_t'(HEADER_BYTES) : '0;
        {opening_q, new_line_q, extras_q} <= 3'b110;
        state_q <= SCANNING;
      end
    end

    if (scans) begin
      automatic window_t window = window_at_cursor();
      automatic piece_t piece;
      automatic logic [4:0] used;
      automatic logic ends;
      cut(window, piece, used);
      if (extras_q || (new_line_q && !origin_q.from_host && window[7:0] == BINARY_MAGIC)) begin
        piece.ending = extras_q ? BINARY_EXTRAS : BINARY_HEADER;
        piece.text = text_t'(window);
        used = extras_q ? '0 : 5'(PIECE_BYTES);
      end
      // Of a reply that cannot fill the cache, only the first word matters.
      ends = left_q <= length_t'(used) ||
          (opening_q && origin_q.from_host && !(origin_q.whole && window[47:0] == VALUE_TEXT));
      piece.left = ends ? '0 : left_q - length_t'(used);
      if (ends && piece.ending < LF) piece.ending = CUT;

      valid_o <= 1'b1;
      piece_o <= piece;
      origin_o <= origin_q;
      cursor_q <= cursor_q + length_t'(used);
      left_q <= piece.left;
      {opening_q, new_line_q} <= '0;
      if (ends) state_q <= last_q ? EMPTY : DRAINING;
      else if (piece.ending >= LF) state_q <= WAITING;
    end

    if (resume_i.valid) begin
      cursor_q <= cursor_q + resume_i.skip;
      left_q <= left_q - resume_i.skip;
      {new_line_q, extras_q} <= {1'b1, resume_i.extras};
      state_q <= resume_i.skip < left_q ? SCANNING : last_q ? EMPTY : DRAINING;
    end

    if (rst_i) begin
      state_q <= EMPTY;
      valid_o <= 1'b0;
    end
  end

  `ASSERT(the_parser_resumes_a_waiting_scanner, !resume_i.valid || state_q == WAITING)
  `ASSERT(the_next_beat_stands_ready, !scans || last_q || (side ? from_host.valid : from_net.valid))
endmodule
