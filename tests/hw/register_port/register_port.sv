// The shell's AXI4-Lite target by itself, with a port for each signal.
module register_port
  import bus_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic        awvalid_i,
    input  logic [31:0] awaddr_i,
    output logic        awready_o,
    input  logic        wvalid_i,
    input  logic [31:0] wdata_i,
    output logic        wready_o,
    output logic        bvalid_o,
    input  logic        bready_i,
    input  logic        arvalid_i,
    input  logic [31:0] araddr_i,
    output logic        arready_o,
    output logic        rvalid_o,
    output logic [31:0] rdata_o,
    input  logic        rready_i,

    output logic        request_o,
    output logic        write_o,
    output logic [31:0] address_o,
    output logic [31:0] data_o,
    input  logic        answer_i,
    input  logic [31:0] answer_data_i,
    output logic        idle_o
);
  axil_target u_target (
      .axil_i({awvalid_i, wvalid_i, bready_i, arvalid_i, rready_i, awaddr_i, wdata_i, araddr_i}),
      .axil_o({awready_o, wready_o, bvalid_o, arready_o, rvalid_o, rdata_o}),
      .bus_o ({request_o, write_o, address_o, data_o}),
      .bus_i ({answer_i, answer_data_i}),
      .*
  );
endmodule
