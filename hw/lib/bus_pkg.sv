// Register access inside the design.
package bus_pkg;

  // A request lasts one cycle. The one target that knows the address answers for one cycle, reads
  // and writes alike. The others give zeros, so responses are merged with OR.
  typedef struct packed {
    logic valid;
    logic write;
    logic [31:0] address;
    logic [31:0] data;
  } bus_request_t;

  typedef struct packed {
    logic valid;
    logic [31:0] data;
  } bus_response_t;

  function automatic bus_response_t answer(logic [31:0] data);
    return '{valid: 1'b1, data: data};
  endfunction

  function automatic logic in_range(logic [31:0] address, base, bytes);
    return address >= base && address < base + bytes;
  endfunction

  // Behind a gateway. The request stands until the cycle of `done`.
  typedef struct packed {
    logic valid;
    logic write;
    logic [31:0] address;
    logic [31:0] data;
  } access_t;

  typedef struct packed {
    logic done;
    logic failed;
    logic [31:0] data;
  } reply_t;

  /* verilator lint_off UNUSEDPARAM */  // an ikernel need not refuse anything
  localparam reply_t REFUSED = '{done: 1'b1, failed: 1'b1, data: '0};
  /* verilator lint_on UNUSEDPARAM */

  function automatic reply_t reply(logic [31:0] data);
    return '{done: 1'b1, failed: 1'b0, data: data};
  endfunction

  // AXI4-Lite without the optional signals: accesses are whole words, and always end OKAY.
  typedef struct packed {
    logic awvalid;
    logic wvalid;
    logic bready;
    logic arvalid;
    logic rready;
    logic [31:0] awaddr;
    logic [31:0] wdata;
    logic [31:0] araddr;
  } axil_request_t;

  typedef struct packed {
    logic awready;
    logic wready;
    logic bvalid;
    logic arready;
    logic rvalid;
    logic [31:0] rdata;
  } axil_response_t;

endpackage
