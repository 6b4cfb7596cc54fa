// UDP payloads for an ikernel. A beat moves in a cycle with `valid` and `ready`, and stands until
// then. The beats of a packet come without gaps, with `meta` beside each, and zeros after the end.
interface packet_in_if;
  // An ikernel reads only what it needs.
  /* verilator lint_off UNUSEDSIGNAL */
  logic valid;
  logic ready;
  logic first;
  stream_pkg::beat_t beat;
  ikernel_pkg::meta_t meta;
  /* verilator lint_on UNUSEDSIGNAL */

  modport ikernel(input valid, first, beat, meta, output ready);
  modport shell(output valid, first, beat, meta, input ready);
endinterface
