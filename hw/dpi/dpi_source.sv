// Drives an AXI4-Stream port with beats from the bridge.
module dpi_source
  import stream_pkg::*;
#(
    parameter int SIDE = 0
) (
    input logic   clk_i,
    input logic   rst_i,
    /* verilator tracing_off */
    input chandle bridge_i,
    /* verilator tracing_on */

    output logic  valid_o,
    input  logic  ready_i,
    output axis_t axis_o
);
  import "DPI-C" function bit nica_has_beat(chandle bridge, int side);
  import "DPI-C" function void nica_pull_beat(chandle bridge, int side,
                                              output bit [$bits(axis_t)-1:0] beat);

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      valid_o <= 1'b0;
    end else if (!valid_o || ready_i) begin
      automatic bit valid = nica_has_beat(bridge_i, SIDE);
      valid_o <= valid;
      if (valid) begin
        automatic bit [$bits(axis_t)-1:0] beat;
        nica_pull_beat(bridge_i, SIDE, beat);
        axis_o <= beat;
      end
    end
  end
endmodule
