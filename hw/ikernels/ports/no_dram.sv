// Ties off the memory port of an ikernel that uses none.
module no_dram (
    dram_if.ikernel dram
);
  assign dram.request_valid = 1'b0;
  assign dram.write = 1'b0;
  assign dram.owner = '0;
  assign dram.address = '0;
  assign dram.write_data = '0;
  assign dram.write_bytes = '0;
  assign dram.response_ready = 1'b1;
endmodule
