// An instance's memory, in 64-byte words from 0. Each request, read or write, gets one response,
// in order. One outside the instance's memory has no effect, and its response has `error`.
interface dram_if;
  // Many ikernels use no memory.
  /* verilator lint_off UNUSEDSIGNAL */
  logic request_valid;
  logic request_ready;
  logic write;
  ikernel_pkg::instance_t owner;
  logic [24:0] address;
  stream_pkg::data_t write_data;
  logic [stream_pkg::BEAT_BYTES-1:0] write_bytes;

  logic response_valid;
  logic response_ready;
  logic error;
  stream_pkg::data_t read_data;
  /* verilator lint_on UNUSEDSIGNAL */

  modport ikernel(
      output request_valid, write, owner, address, write_data, write_bytes, response_ready,
      input request_ready, response_valid, error, read_data
  );
  modport shell(
      input request_valid, write, owner, address, write_data, write_bytes, response_ready,
      output request_ready, response_valid, error, read_data
  );
endinterface
