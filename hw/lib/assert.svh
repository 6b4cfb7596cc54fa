`ifndef NICA_ASSERT_SVH
`define NICA_ASSERT_SVH

// A promise that holds at every clock edge outside reset. Uses the module's clk_i and rst_i.
`ifdef SYNTHESIS
`define ASSERT(name, condition)
`else
`define ASSERT(name, condition) \
  always_ff @(posedge clk_i) if (!rst_i) name : assert (condition);
`endif

`endif
