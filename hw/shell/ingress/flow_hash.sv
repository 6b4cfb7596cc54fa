// Gives a key's set in each bank of the flow table, three cycles later.
module flow_hash
  import shell_pkg::*;
(
    input logic clk_i,

    // A key, in any cycle
    input logic      valid_i,
    input flow_key_t key_i,

    // By bank. They stand until the next result
    output flow_set_t [1:0] sets_o
);
  logic [2:0][31:0] products_q;
  logic [31:0] sum_q;
  logic multiplied_q, summed_q;

  // The constants are arbitrary and odd. Without the second round, evenly spaced keys would bunch.
  always_ff @(posedge clk_i) begin
    if (summed_q) begin
      automatic logic [11:0] mixed = 12'(((sum_q ^ (sum_q >> 15)) * 32'h2c1b3c6d) >> 20);
      sets_o <= {mixed[5:0], mixed[11:6]};
    end

    summed_q <= multiplied_q;
    if (multiplied_q) sum_q <= products_q[0] + products_q[1] + products_q[2];

    multiplied_q <= valid_i;
    if (valid_i) begin
      products_q[0] <= key_i.source_ip * 32'h9e3779b1;
      products_q[1] <= key_i.destination_ip * 32'h85ebca6b;
      products_q[2] <= {key_i.source_port, key_i.destination_port} * 32'hc2b2ae35;
    end
  end
endmodule
