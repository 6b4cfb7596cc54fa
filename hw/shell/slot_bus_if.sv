// Joins the shell to its slots. The slots' side of it comes straight from registers, which lets
// the simulator keep each slot in a model of its own.
interface slot_bus_if;
  import regs_pkg::*;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;

  // To every slot. n2h and h2n say which way the packets travel.
  slot_control_t control;
  beat_t n2h_beat, h2n_beat;
  meta_t n2h_meta, h2n_meta;

  // From each.
  slot_mask_t loaded;
  slot_mask_t n2h_offering, h2n_offering;
  beat_t n2h_beats[CARD_SLOTS], h2n_beats[CARD_SLOTS];
  emitted_t n2h_packets[CARD_SLOTS], h2n_packets[CARD_SLOTS];
  bus_pkg::bus_response_t response;

  modport shell(
      output control, n2h_beat, h2n_beat, n2h_meta, h2n_meta,
      input loaded, n2h_offering, h2n_offering, n2h_beats, h2n_beats, n2h_packets, h2n_packets,
      response
  );
  modport slots(
      input control, n2h_beat, h2n_beat, n2h_meta, h2n_meta,
      output loaded, n2h_offering, h2n_offering, n2h_beats, h2n_beats, n2h_packets, h2n_packets,
      response
  );
endinterface
