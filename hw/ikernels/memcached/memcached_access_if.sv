// Requests to DRAM, in bursts that nothing comes between. A request for NOWHERE is a write.
interface memcached_access_if;
  logic valid;
  logic ready;
  logic last;
  memcached_types_pkg::destination_e destination;
  ikernel_pkg::instance_t owner;
  memcached_types_pkg::address_t address;
  /* verilator lint_off UNUSEDSIGNAL */  // the lookup only reads
  stream_pkg::data_t data;
  logic [stream_pkg::BEAT_BYTES-1:0] bytes;
  /* verilator lint_on UNUSEDSIGNAL */

  modport client(output valid, last, destination, owner, address, data, bytes, input ready);
  modport memory(input valid, last, destination, owner, address, data, bytes, output ready);
endinterface
