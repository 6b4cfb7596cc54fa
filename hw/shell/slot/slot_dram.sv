// A slot's end of the way to memory. It accepts a request only with room set aside for the
// response, so an ikernel that stalls never holds the shared path up.
module slot_dram
  import regs_pkg::*;
  import stream_pkg::*;
  import bus_pkg::*;
  import shell_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    dram_if.shell dram,

    output logic          pending_o,
    output dram_request_t request_o,
    input  logic          take_i,

    input logic    answered_i,
    input memory_e outcome_i,
    input data_t   data_i,

    input  bus_request_t  bus_i,
    output bus_response_t bus_o,
    output logic          idle_o
);
  localparam int unsigned BITS = $clog2(SLOT_DRAM_OUTSTANDING);
  typedef logic [BITS:0] pointer_t;

  // Requests accepted, responses stored, fetched into the output register, and read.
  pointer_t accepted_q, stored_q, fetched_q, read_q;
  logic has_spare_q, accepts, fetches, reads;
  dram_request_t spare_q;

  assign dram.request_ready = !has_spare_q &&
      pointer_t'(accepted_q - read_q) != pointer_t'(SLOT_DRAM_OUTSTANDING);
  assign accepts = dram.request_valid && dram.request_ready;
  assign reads = dram.response_valid && dram.response_ready;
  assign fetches = fetched_q != stored_q && (!dram.response_valid || dram.response_ready);
  assign idle_o = !accepts && !pending_o && !fetches && !reads;

  always_ff @(posedge clk_i) begin
    if (take_i) begin
      if (has_spare_q) request_o <= spare_q;
      pending_o   <= has_spare_q;
      has_spare_q <= 1'b0;
    end
    if (accepts) begin
      automatic dram_request_t request = '{
          write: dram.write,
          owner: dram.owner,
          address: dram.address,
          bytes: dram.write_bytes,
          data: dram.write_data
      };
      if (pending_o && !take_i) begin
        spare_q <= request;
        has_spare_q <= 1'b1;
      end else begin
        request_o <= request;
        pending_o <= 1'b1;
      end
      accepted_q <= accepted_q + 1'b1;
    end
    if (rst_i) begin
      pending_o <= 1'b0;
      has_spare_q <= 1'b0;
      accepted_q <= '0;
    end
  end

  data_t words[SLOT_DRAM_OUTSTANDING];
  logic errors[SLOT_DRAM_OUTSTANDING];

  always_ff @(posedge clk_i) begin
    if (reads) begin
      read_q <= read_q + 1'b1;
      dram.response_valid <= 1'b0;
    end
    if (fetches) begin
      dram.read_data <= words[fetched_q[BITS-1:0]];
      dram.error <= errors[fetched_q[BITS-1:0]];
      dram.response_valid <= 1'b1;
      fetched_q <= fetched_q + 1'b1;
    end
    if (answered_i) begin
      words[stored_q[BITS-1:0]] <= data_i;
      errors[stored_q[BITS-1:0]] <= outcome_i == DRAM_OUT_OF_BOUNDS;
      stored_q <= stored_q + 1'b1;
    end
    if (rst_i) begin
      dram.response_valid <= 1'b0;
      stored_q <= '0;
      fetched_q <= '0;
      read_q <= '0;
    end
  end

  counter_bank #(.BASE(SLOT_MEMORY), .COUNTERS(MEMORY_COUNT)) u_outcomes (
      .*, .add_i(answered_i), .index_i(outcome_i), .amount_i(16'd1));
endmodule
