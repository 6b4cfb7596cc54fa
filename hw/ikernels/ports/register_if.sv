// Access to an instance's registers. The request stands until the cycle of `reply.done`, which may
// be its first. After reset the shell clears every instance, so contexts can live in RAM.
interface register_if;
  // An ikernel reads only what it needs.
  /* verilator lint_off UNUSEDSIGNAL */
  logic valid;
  ikernel_pkg::operation_e operation;
  ikernel_pkg::instance_t owner;
  logic [31:0] address;
  logic [31:0] data;
  /* verilator lint_on UNUSEDSIGNAL */
  bus_pkg::reply_t reply;

  modport ikernel(input valid, operation, owner, address, data, output reply);
  modport shell(output valid, operation, owner, address, data, input reply);
endinterface
