// The switch for the debug assertions of assert.svh.
package assert_pkg;

`ifdef NICA_OPTIONAL_DEBUG_ASSERTS
  /* verilator tracing_off */
  bit debug_asserts = $test$plusargs("nica_debug_asserts") != 0;
`endif

endpackage
