// Where requests wait for the verifier, which is far slower than the link: a queue for each class,
// so that a flood fills only its own. Classes take turns by deficit round robin, and pay for each
// cycle in which a request of theirs stands at the output.
module coap_class_queues
  import stream_pkg::*;
  import ikernel_pkg::*;
  import coap_request_pkg::*;
#(
    parameter int unsigned QUANTUM = 512
) (
    input logic clk_i,
    input logic rst_i,

    // Requests from the network, which cannot be told to wait
    input  logic     push_i,
    input  beat_t    beat_i,
    input  request_t request_i,
    output logic     overflow_o,  // the request that ends now is lost

    // The request whose turn it is, for the verifier
    input  logic     may_begin_i,
    output logic     valid_o,
    input  logic     take_i,
    output beat_t    beat_o,
    output request_t request_o,

    // A class's deficit, for its register
    input  class_t             class_i,
    output logic signed [15:0] deficit_o,  // of class_i
    output logic               idle_o
);
  localparam int unsigned CLASSES = 32'(BYPASS_CLASS);

  logic [CLASSES-1:0] waiting;
  logic [CLASSES-1:0][15:0] deficit_q;
  class_t turn_q;
  logic signed [15:0] deficit;
  logic chooses, begins, overflow;

  assign deficit = deficit_q[turn_q];
  assign chooses = !valid_o && may_begin_i && waiting != '0;
  assign begins = chooses && waiting[turn_q] && deficit > 0;

  assign overflow_o = push_i && beat_i.last && overflow;
  assign deficit_o = deficit_q[class_i];
  assign idle_o = !valid_o && waiting == '0;

  frame_store #(.descriptor_t(request_t), .QUEUES(CLASSES)) u_store (
      .clk_i,
      .rst_i,
      .write_queue_i(class_of(request_i.meta.owner)),
      .push_i,
      .beat_i,
      .commit_i(push_i && beat_i.last),
      .discard_i(1'b0),
      .descriptor_i(request_i),
      .overflow_o(overflow),
      /* verilator lint_off PINCONNECTEMPTY */  // the writer does not ask, and the reader knows
      .free_o(),
      .in_frame_o(),
      /* verilator lint_on PINCONNECTEMPTY */
      .waiting_o(waiting),
      .read_queue_i(turn_q),
      .pop_i(begins || (take_i && !beat_o.last)),
      .beat_o,
      .descriptor_o(request_o)
  );

  always_ff @(posedge clk_i) begin
    if (valid_o) begin
      deficit_q[turn_q] <= deficit - 1;
      if (take_i && beat_o.last) valid_o <= 1'b0;
    end else if (begins) begin
      valid_o <= 1'b1;
    end else if (chooses) begin
      if (deficit <= 0) deficit_q[turn_q] <= deficit + 16'(QUANTUM);
      turn_q <= round_robin_pkg::next_request(8'(waiting), turn_q + 1'b1);
    end
    if (rst_i) begin
      valid_o <= 1'b0;
      deficit_q <= '0;
      turn_q <= '0;
    end
  end
endmodule
