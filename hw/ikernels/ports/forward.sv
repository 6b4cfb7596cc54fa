// Passes packets on unchanged.
module forward (
    packet_in_if.ikernel  in,
    packet_out_if.ikernel out
);
  assign out.valid = in.valid;
  assign out.beat = in.beat;
  assign out.meta = in.meta;
  assign in.ready = out.ready;
endmodule
