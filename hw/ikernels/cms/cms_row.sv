// One row of every instance's sketch: a hash function and 272 counters, which saturate.
// It takes an addition or a clearing every other cycle. The new count comes seven cycles later.
module cms_row
  import regs_pkg::*;
  import ikernel_pkg::*;
#(
    parameter logic [31:0] DEFAULT_A = 1
) (
    input logic clk_i,
    input logic rst_i,

    // A job for one instance: set a coefficient of its hash, clear its counters, or count a value
    input instance_t   owner_i,
    input logic        set_a_i,
    input logic        set_b_i,
    input logic [31:0] coefficient_i,
    input logic        clear_i,
    input logic        add_i,
    input logic [31:0] value_i,

    // The value's counter, after the addition
    output logic [31:0] count_o
);
  // 272 is 17 times 16, and 256 is 1 modulo 17. So a column is the hash's low four bits, and the
  // sum of the bytes of the rest modulo 17.
  localparam int unsigned GROUPS = 17;
  localparam int unsigned COLUMNS = 16 * GROUPS;

  typedef struct packed {
    logic clears;
    instance_t owner;
  } job_t;

  // For a sum of four bytes, whose nibbles count as 1, -1 and 1.
  function automatic logic [4:0] modulo_groups(logic [9:0] sum);
    logic [5:0] rest = 6'(sum[3:0]) - 6'(sum[7:4]) + 6'(sum[9:8]);
    logic [4:0] low = rest[4:0];
    return rest[5] ? low + 5'(GROUPS) : low >= 5'(GROUPS) ? low - 5'(GROUPS) : low;
  endfunction

  logic [31:0] a[CARD_INSTANCES], b[CARD_INSTANCES];
  logic [31:0] counters[COLUMNS*CARD_INSTANCES];
  logic [COLUMNS-1:0] used[CARD_INSTANCES];  // the others count as 0, so clearing takes one write

  logic [6:1] valid_q;
  job_t [6:1] job_q;
  logic [31:0] a_q, b_q, value_q, product_q, addend_q, hash_q, count_q;
  logic [9:0] byte_sum_q;
  logic [3:0] low_q;
  logic [8:0] column_q, read_column_q;
  logic [COLUMNS-1:0] used_q;

  always_ff @(posedge clk_i) begin
    if (set_a_i || clear_i) a[owner_i] <= clear_i ? DEFAULT_A : coefficient_i;
    if (set_b_i || clear_i) b[owner_i] <= clear_i ? '0 : coefficient_i;
  end

  always_ff @(posedge clk_i) begin
    if (valid_q[6]) begin
      automatic logic [31:0] count = count_q == '1 ? count_q : count_q + 1;
      automatic logic [COLUMNS-1:0] now_used = used_q;
      if (!used_q[read_column_q]) count = 1;
      now_used[read_column_q] = 1'b1;
      counters[{read_column_q, job_q[6].owner}] <= count;
      used[job_q[6].owner] <= job_q[6].clears ? '0 : now_used;
      count_o <= count;
    end
    if (valid_q[5]) begin
      count_q <= counters[{column_q, job_q[5].owner}];
      used_q <= used[job_q[5].owner];
      read_column_q <= column_q;
    end
    if (valid_q[4]) column_q <= {modulo_groups(byte_sum_q), low_q};
    if (valid_q[3]) begin
      byte_sum_q <= 10'(hash_q[11:4]) + 10'(hash_q[19:12]) + 10'(hash_q[27:20]) +
          10'(hash_q[31:28]);
      low_q <= hash_q[3:0];
    end
    if (valid_q[2]) hash_q <= product_q + addend_q;
    if (valid_q[1]) begin
      product_q <= a_q * value_q;
      addend_q  <= b_q;
    end
    if (add_i || clear_i) begin
      a_q <= a[owner_i];
      b_q <= b[owner_i];
      value_q <= value_i;
    end
    job_q   <= {job_q[5:1], clear_i, owner_i};
    valid_q <= rst_i ? '0 : {valid_q[5:1], add_i || clear_i};
  end
endmodule
