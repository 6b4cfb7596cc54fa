// UDP payloads or ring messages from an ikernel. A beat moves in a cycle with `valid` and `ready`.
// `ready` never depends on `valid`, and a beat that has not moved may be withdrawn. `meta` is
// read with the first beat.
interface packet_out_if;
  // An ikernel that sends nothing this way ignores `ready`.
  /* verilator lint_off UNUSEDSIGNAL */
  logic valid;
  logic ready;
  stream_pkg::beat_t beat;
  ikernel_pkg::meta_t meta;
  /* verilator lint_on UNUSEDSIGNAL */

  modport ikernel(output valid, beat, meta, input ready);
  modport shell(input valid, beat, meta, output ready);
endinterface
