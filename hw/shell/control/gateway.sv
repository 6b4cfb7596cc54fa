// NICA's window onto a block of registers that may take their time: `gateway` in registers.toml.
module gateway
  import regs_pkg::*;
  import bus_pkg::*;
#(
    parameter int unsigned BASE = 0
) (
    input logic clk_i,
    input logic rst_i,

    input  bus_request_t  bus_i,
    output bus_response_t bus_o,

    output access_t access_o,
    input  reply_t  reply_i
);
  gateway_command_t command_q;
  logic [31:0] data_in_q, data_out_q;
  logic busy_q, done_q;
  logic [1:0] status_q;
  logic [$clog2(GATEWAY_TIMEOUT_CYCLES)-1:0] waited_q;

  assign access_o = '{
      valid: busy_q,
      write: command_q.write,
      address: 32'(command_q.address),
      data: data_in_q
  };

  always_ff @(posedge clk_i) begin
    bus_o <= '0;
    if (bus_i.valid) begin
      // A request must stand still, so writes are ignored while one is out.
      automatic logic writes = bus_i.write && !busy_q;
      automatic gateway_command_t command = bus_i.data;
      case (bus_i.address)
        BASE + GATEWAY_COMMAND: begin
          bus_o <= answer(command_q);
          if (writes) begin
            command_q <= command;
            busy_q <= command.go && !command_q.go;
            waited_q <= '0;
            if (!command.go) done_q <= 1'b0;
          end
        end
        BASE + GATEWAY_DATA_IN: begin
          bus_o <= answer(data_in_q);
          if (writes) data_in_q <= bus_i.data;
        end
        BASE + GATEWAY_DATA_OUT: bus_o <= answer(data_out_q);
        BASE + GATEWAY_DONE: bus_o <= answer(32'(done_q));
        BASE + GATEWAY_STATUS: bus_o <= answer(32'(status_q));
        default: ;
      endcase
    end

    if (busy_q) begin
      waited_q <= waited_q + 1'b1;
      if (reply_i.done || waited_q == '1) begin
        busy_q <= 1'b0;
        done_q <= 1'b1;
        data_out_q <= reply_i.done && !reply_i.failed ? reply_i.data : '1;
        status_q <= 2'(reply_i.failed ? GATEWAY_FAILED : GATEWAY_OK);
        if (!reply_i.done) status_q <= 2'(GATEWAY_TIMED_OUT);
      end
    end

    if (rst_i) begin
      command_q <= '0;
      data_in_q <= '0;
      data_out_q <= '0;
      status_q <= 2'(GATEWAY_OK);
      busy_q <= 1'b0;
      done_q <= 1'b0;
    end
  end
endmodule
