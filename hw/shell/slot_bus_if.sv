// Joins the shell to its slots. The slots' side of it comes straight from registers, which lets
// the simulator keep each slot in a model of its own. n2h and h2n say which way packets travel.
interface slot_bus_if;
  import stream_pkg::*;
  import ikernel_pkg::*;
  import shell_pkg::*;

  // To every slot.
  slot_control_t control;
  beat_t n2h_beat, h2n_beat;
  meta_t n2h_meta, h2n_meta;
  data_t dram_data;

  // From the slots. What was taken last stands until the next take.
  slot_mask_t loaded;
  offers_t n2h_offers, h2n_offers;
  beat_t n2h_taken_beat, h2n_taken_beat;
  emitted_t n2h_taken_packet, h2n_taken_packet;
  slot_mask_t dram_pending;
  dram_request_t dram_taken;
  bus_pkg::bus_response_t response;
  slot_lines_t lines;

  modport shell(
      output control, n2h_beat, h2n_beat, n2h_meta, h2n_meta, dram_data,
      input loaded, n2h_offers, h2n_offers, n2h_taken_beat, h2n_taken_beat, n2h_taken_packet,
      h2n_taken_packet, dram_pending, dram_taken, response, lines
  );
  modport slots(
      input control, n2h_beat, h2n_beat, n2h_meta, h2n_meta, dram_data,
      output loaded, n2h_offers, h2n_offers, n2h_taken_beat, h2n_taken_beat, n2h_taken_packet,
      h2n_taken_packet, dram_pending, dram_taken, response, lines
  );
endinterface
