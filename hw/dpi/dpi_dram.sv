// Hands the memory port's requests to the bridge's DRAM, and brings its responses back.
module dpi_dram
  import stream_pkg::*;
  import shell_pkg::*;
(
    input logic   clk_i,
    input logic   rst_i,
    /* verilator tracing_off */
    input chandle bridge_i,
    /* verilator tracing_on */

    input  logic             valid_i,
    output logic             ready_o,
    input  memory_request_t  request_i,
    output logic             response_valid_o,
    output memory_response_t response_o,
    output logic             idle_o
);
  import "DPI-C" function void nica_dram_request(chandle bridge, bit write, int unsigned address,
                                                 longint unsigned bytes,
                                                 bit [$bits(data_t)-1:0] data, byte unsigned tag);
  import "DPI-C" function bit nica_clock_dram(chandle bridge, output bit ready, output bit busy);
  import "DPI-C" function byte unsigned nica_dram_response(chandle bridge,
                                                           output bit [$bits(data_t)-1:0] data);

  logic busy_q;  // requests are under way; otherwise the DRAM needs no clock

  assign idle_o = !busy_q;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      ready_o <= 1'b1;
      response_valid_o <= 1'b0;
      busy_q <= 1'b0;
    end else if (valid_i || busy_q) begin
      automatic bit responds, ready, busy;
      if (valid_i && ready_o) begin
        nica_dram_request(bridge_i, request_i.write, 32'(request_i.address), request_i.bytes,
                          request_i.data, 8'(request_i.tag));
      end
      responds = nica_clock_dram(bridge_i, ready, busy);
      if (responds) begin
        automatic bit [$bits(data_t)-1:0] data;
        automatic memory_tag_t tag = memory_tag_t'(nica_dram_response(bridge_i, data));
        response_o <= '{tag: tag, data: data};
      end
      ready_o <= ready;
      response_valid_o <= responds;
      busy_q <= busy;
    end
  end
endmodule
