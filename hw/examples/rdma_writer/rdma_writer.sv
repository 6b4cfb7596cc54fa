// A very small RoCE v2 NIC, as an example for `nicasim run --nic`. It sends one RC RDMA WRITE of
// counting 32-bit words, and reports the answer. It does not retransmit.
module rdma_writer #(
    parameter int DATA_WIDTH = 64
) (
    input logic aclk,
    input logic aresetn,

    // Frames from the network, as AXI4-Stream
    input  logic [  DATA_WIDTH-1:0] s_axis_rx_tdata,
    input  logic [DATA_WIDTH/8-1:0] s_axis_rx_tkeep,
    input  logic                    s_axis_rx_tlast,
    input  logic                    s_axis_rx_tvalid,
    output logic                    s_axis_rx_tready,

    // Frames to the network, as AXI4-Stream
    output logic [  DATA_WIDTH-1:0] m_axis_tx_tdata,
    output logic [DATA_WIDTH/8-1:0] m_axis_tx_tkeep,
    output logic                    m_axis_tx_tlast,
    output logic                    m_axis_tx_tvalid,
    input  logic                    m_axis_tx_tready,

    // Registers, as AXI4-Lite
    input  logic [ 7:0] s_axil_awaddr,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [31:0] s_axil_wdata,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    output logic [ 1:0] s_axil_bresp,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    input  logic [ 7:0] s_axil_araddr,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    output logic [31:0] s_axil_rdata,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,

    // The addresses of both ends
    input logic [47:0] local_mac,
    input logic [47:0] remote_mac,
    input logic [31:0] local_ip,
    input logic [31:0] remote_ip,

    output logic idle
);
  localparam logic [7:0] QP = 8'h00;
  localparam logic [7:0] PSN = 8'h04;  // of the next WRITE
  localparam logic [7:0] RKEY = 8'h08;
  localparam logic [7:0] ADDRESS_LOW = 8'h0c;
  localparam logic [7:0] ADDRESS_HIGH = 8'h10;
  localparam logic [7:0] FIRST_WORD = 8'h14;
  localparam logic [7:0] WORDS = 8'h18;  // writing it starts the WRITE
  localparam logic [7:0] STATUS = 8'h1c;  // 0 until the answer comes, then 0x100 + its syndrome

  localparam logic [1:0] OKAY = 2'b00;
  localparam logic [1:0] SLVERR = 2'b10;

  logic [23:0] qp_q, psn_q;
  logic [31:0] rkey_q, first_word_q;
  logic [63:0] address_q;
  logic [ 8:0] status_q;

  logic writes, starts, sending, packet_sent, answered;
  logic [7:0] syndrome;

  assign writes = s_axil_awvalid && s_axil_wvalid && !s_axil_bvalid;
  assign starts = writes && !sending && s_axil_awaddr == WORDS;
  assign s_axil_awready = writes;
  assign s_axil_wready = writes;
  assign s_axil_arready = !s_axil_rvalid;
  assign s_axis_rx_tready = 1'b1;
  assign idle = !sending;

  always_ff @(posedge aclk) begin
    if (s_axil_bready) s_axil_bvalid <= 1'b0;
    if (packet_sent) psn_q <= psn_q + 1;
    if (answered) status_q <= {1'b1, syndrome};

    if (writes) begin
      s_axil_bvalid <= 1'b1;
      s_axil_bresp  <= sending ? SLVERR : OKAY;
    end
    if (writes && !sending) begin
      case (s_axil_awaddr)
        QP: qp_q <= s_axil_wdata[23:0];
        PSN: psn_q <= s_axil_wdata[23:0];
        RKEY: rkey_q <= s_axil_wdata;
        ADDRESS_LOW: address_q[31:0] <= s_axil_wdata;
        ADDRESS_HIGH: address_q[63:32] <= s_axil_wdata;
        FIRST_WORD: first_word_q <= s_axil_wdata;
        WORDS: status_q <= '0;
        default: s_axil_bresp <= SLVERR;
      endcase
    end

    if (s_axil_rready) s_axil_rvalid <= 1'b0;
    if (s_axil_arvalid && s_axil_arready) begin
      s_axil_rvalid <= 1'b1;
      s_axil_rdata  <= s_axil_araddr == STATUS ? 32'(status_q) : '0;
    end

    if (!aresetn) {s_axil_bvalid, s_axil_rvalid, status_q, psn_q} <= '0;
  end

  write_framer #(
      .DATA_WIDTH(DATA_WIDTH)
  ) u_framer (
      .clk_i(aclk),
      .rst_i(!aresetn),
      .local_mac_i(local_mac),
      .remote_mac_i(remote_mac),
      .local_ip_i(local_ip),
      .remote_ip_i(remote_ip),
      .qp_i(qp_q),
      .psn_i(psn_q),
      .rkey_i(rkey_q),
      .address_i(address_q),
      .start_i(starts),
      .first_word_i(first_word_q),
      .words_i(s_axil_wdata[29:0]),
      .busy_o(sending),
      .packet_sent_o(packet_sent),
      .data_o(m_axis_tx_tdata),
      .keep_o(m_axis_tx_tkeep),
      .last_o(m_axis_tx_tlast),
      .valid_o(m_axis_tx_tvalid),
      .ready_i(m_axis_tx_tready)
  );

  ack_finder #(
      .DATA_WIDTH(DATA_WIDTH)
  ) u_ack_finder (
      .clk_i(aclk),
      .rst_i(!aresetn),
      .data_i(s_axis_rx_tdata),
      .keep_i(s_axis_rx_tkeep),
      .last_i(s_axis_rx_tlast),
      .valid_i(s_axis_rx_tvalid),
      .found_o(answered),
      .syndrome_o(syndrome)
  );
endmodule
