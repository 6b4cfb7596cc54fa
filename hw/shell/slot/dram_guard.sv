// Bounds an ikernel's memory requests. The card has no DRAM, so every one is out of bounds.
module dram_guard (
    input logic clk_i,
    input logic rst_i,

    dram_if.shell dram,
    output logic  idle_o
);
  assign dram.request_ready = !dram.response_valid;
  assign dram.error = 1'b1;
  assign dram.read_data = '0;
  assign idle_o = dram.response_valid ? !dram.response_ready : !dram.request_valid;

  always_ff @(posedge clk_i) begin
    dram.response_valid <= dram.response_valid ? !dram.response_ready : dram.request_valid;
    if (rst_i) dram.response_valid <= 1'b0;
  end
endmodule
