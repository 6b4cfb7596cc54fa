`include "assert.svh"

// NICA's window onto a block of registers that may take their time: `gateway` in registers.toml.
module gateway
  import regs_pkg::*;
  import bus_pkg::*;
#(
    parameter int unsigned BASE = 0
) (
    input logic clk_i,
    input logic rst_i,

    // Register bus
    input  bus_request_t  bus_i,
    output bus_response_t bus_o,

    // The block behind the gateway. An access stands until its reply, or until it times out
    output access_t access_o,
    input  reply_t  reply_i
);
  gateway_command_t command_q;
  logic [31:0] data_in_q, data_out_q;
  logic busy_q, done_q;
  logic [1:0] status_q;
  logic [$clog2(GATEWAY_TIMEOUT_CYCLES)-1:0] waited_q;

  logic completes;
  logic [1:0] status_d;
  logic [31:0] data_out_d;

  assign completes = reply_i.done || waited_q == '1;
  assign status_d =
      2'(!reply_i.done ? GATEWAY_TIMED_OUT : reply_i.failed ? GATEWAY_FAILED : GATEWAY_OK);
  assign data_out_d = reply_i.done && !reply_i.failed ? reply_i.data : '1;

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
      if (completes) begin
        busy_q <= 1'b0;
        done_q <= 1'b1;
        data_out_q <= data_out_d;
        status_q <= status_d;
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

  `DEBUG_ASSERT(an_access_is_busy_or_done, !(busy_q && done_q))
  `DEBUG_ASSERT(only_a_command_with_go_is_busy, busy_q -> command_q.go)

  stream_checker #(.payload_t(access_t)) u_access_checker (
      .clk_i, .rst_i, .valid_i(busy_q), .ready_i(completes), .payload_i(access_o));
endmodule
