// Turns AXI4-Lite into the internal bus, one access at a time, and answers for silent addresses.
module axil_target
  import regs_pkg::*;
  import bus_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  axil_request_t  axil_i,
    output axil_response_t axil_o,

    output bus_request_t  bus_o,
    input  bus_response_t bus_i,
    output logic          idle_o
);
  localparam int unsigned PATIENCE_CYCLES = 100;

  typedef enum logic [1:0] {
    IDLE,
    WAITING,
    ANSWERING
  } state_e;

  state_e state_q;
  logic [6:0] waited_q;
  logic [31:0] data_q;
  logic writes;

  assign idle_o = state_q == IDLE;
  assign writes = axil_i.awvalid && axil_i.wvalid;
  assign axil_o = '{
      awready: idle_o && writes,
      wready: idle_o && writes,
      arready: idle_o && !writes,
      bvalid: state_q == ANSWERING && bus_o.write,
      rvalid: state_q == ANSWERING && !bus_o.write,
      rdata: data_q
  };

  always_ff @(posedge clk_i) begin
    case (state_q)
      IDLE:
      if (writes || axil_i.arvalid) begin
        bus_o <= '{
            valid: 1'b1,
            write: writes,
            address: writes ? axil_i.awaddr : axil_i.araddr,
            data: axil_i.wdata
        };
        waited_q <= '0;
        state_q <= WAITING;
      end
      WAITING: begin
        bus_o.valid <= 1'b0;
        waited_q <= waited_q + 1'b1;
        if (bus_i.valid || waited_q == 7'(PATIENCE_CYCLES)) begin
          data_q  <= bus_i.valid ? bus_i.data : CARD_UNMAPPED;
          state_q <= ANSWERING;
        end
      end
      default: if (bus_o.write ? axil_i.bready : axil_i.rready) state_q <= IDLE;
    endcase
    if (rst_i) begin
      state_q <= IDLE;
      bus_o.valid <= 1'b0;
    end
  end
endmodule
