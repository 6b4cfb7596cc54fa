// What the shell and an ikernel tell each other about themselves.
interface status_if;
  // An ikernel reads only what it needs.
  /* verilator lint_off UNUSEDSIGNAL */
  ikernel_pkg::cycle_t now;
  ikernel_pkg::may_send_t may_send;
  /* verilator lint_on UNUSEDSIGNAL */

  logic [127:0] uuid;
  logic [regs_pkg::SLOT_EVENTS-1:0] events;  // each is counted in every cycle in which it is high

  // With `idle`, the ikernel promises that its state changes only in cycles in which something
  // moves on a port, until `now` reaches `wake_at`. The simulator skips the other cycles.
  logic idle;
  ikernel_pkg::cycle_t wake_at;

  modport ikernel(input now, may_send, output uuid, events, idle, wake_at);
  modport shell(output now, may_send, input uuid, events, idle, wake_at);
endinterface
