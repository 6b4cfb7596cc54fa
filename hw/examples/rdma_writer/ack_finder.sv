// Picks RC acknowledgements over IPv4 out of a stream that is always ready. It trusts their ICRC.
module ack_finder #(
    parameter int DATA_WIDTH = 64
) (
    input logic clk_i,
    input logic rst_i,

    // Frames from the network
    input logic [  DATA_WIDTH-1:0] data_i,
    input logic [DATA_WIDTH/8-1:0] keep_i,
    input logic                    last_i,
    input logic                    valid_i,

    // An acknowledgement, and its AETH's syndrome
    output logic       found_o,
    output logic [7:0] syndrome_o
);
  localparam int LANES = DATA_WIDTH / 8;
  localparam int ETHER_TYPE = 12, IP_PROTOCOL = 23, UDP_DESTINATION = 36, OPCODE = 42, SYNDROME = 54;

  logic [SYNDROME:0][7:0] head_q;  // the start of the frame
  logic [3:0] beat_q;
  logic ended_q;

  always_ff @(posedge clk_i) begin
    ended_q <= valid_i && last_i;
    if (valid_i) begin
      for (int i = 0; i <= SYNDROME; i++) begin
        if (int'(beat_q) == i / LANES) head_q[i] <= keep_i[i%LANES] ? data_i[8*(i%LANES)+:8] : '0;
      end
      beat_q <= last_i ? '0 : beat_q + 4'(beat_q != '1);
    end
    if (rst_i) {beat_q, ended_q} <= '0;
  end

  assign found_o = ended_q && {head_q[ETHER_TYPE], head_q[ETHER_TYPE+1]} == 16'h0800 &&
      head_q[IP_PROTOCOL] == 17 && {head_q[UDP_DESTINATION], head_q[UDP_DESTINATION+1]} == 4791 &&
      head_q[OPCODE] == 8'h11;
  assign syndrome_o = head_q[SYNDROME];
endmodule
