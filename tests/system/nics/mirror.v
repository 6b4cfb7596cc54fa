// A NIC with habits of its own, for the tests. It returns each frame with its MAC and IPv4 addresses
// swapped, and misbehaves as `misdeed` says.
`timescale 1ns / 1ps
module mirror (
    input wire Core_Clk,
    input wire clk_en,
    input wire wipe,

    input  wire [127:0] din,
    input  wire [ 15:0] din_bytes,
    input  wire         din_eop,
    input  wire         din_ok,
    output wire         din_take,

    output wire [127:0] eth_tx_data_o,
    output wire [ 15:0] eth_tx_keep_o,
    output wire         eth_tx_last_o,
    output wire         eth_tx_valid_o,
    output wire         eth_tx_user_o,
    input  wire         eth_tx_ready_i,

    output wire [63:0] dma_tdata,
    output wire [ 7:0] dma_tkeep,
    output wire        dma_tlast,
    output wire        dma_tvalid,

    input  wire [ 3:0] misdeed,
    input  wire        pulse,
    output reg  [15:0] pulses,
    input  wire [99:0] wide__in,
    output wire [99:0] wide__out
);
  localparam WITHDRAW = 1, CHANGE = 2, SHORT_BEAT = 3, GAP = 4, ENDLESS = 5, ABORT = 6, DEAF = 7,
      RUNT = 8, ASSERTION = 9;

  reg [7:0] frame[0:2047];
  reg [10:0] size, at;
  reg sending, stalled;
  integer i;

  function [10:0] swapped(input [10:0] place);
    swapped = place < 6 ? place + 6 : place < 12 ? place - 6 :
        place >= 26 && place < 30 ? place + 4 : place >= 30 && place < 34 ? place - 4 : place;
  endfunction

  wire ends = at + 16 >= size || misdeed == RUNT;
  wire [15:0] keep = misdeed == RUNT ? 16'h00ff : ends ? ~(16'hffff << (size - at)) : 16'hffff;
  genvar lane;
  for (lane = 0; lane < 16; lane = lane + 1) begin : lanes
    assign eth_tx_data_o[8*lane+:8] = frame[swapped(at+lane)] ^ (misdeed == CHANGE && stalled);
  end
  assign eth_tx_keep_o = misdeed == ENDLESS ? 16'hffff :
      keep & ~(misdeed == SHORT_BEAT ? 16'h8000 : misdeed == GAP && ends ? 16'h0002 : 16'h0000);
  assign eth_tx_last_o = ends && misdeed != ENDLESS;
  assign eth_tx_valid_o = sending && !(misdeed == WITHDRAW && stalled);
  assign eth_tx_user_o = misdeed == ABORT;
  assign din_take = !sending && misdeed != DEAF;
  assign {dma_tdata, dma_tkeep, dma_tlast, dma_tvalid} = 0;
  assign wide__out = ~wide__in;

  always @(posedge Core_Clk or negedge wipe)
    if (!wipe) begin
      {size, at, sending, stalled, pulses} <= #1 0;
    end else if (clk_en) begin
      pulses  <= pulses + pulse;
      stalled <= eth_tx_valid_o && !eth_tx_ready_i;
      if (din_ok && din_take) begin
        for (i = 0; i < 16; i = i + 1) frame[size+i] <= din[8*i+:8];
        size <= size + $countones(din_bytes);
        sending <= din_eop;
        if (misdeed == ASSERTION) $error("the mirror has cracked");
      end
      if (eth_tx_valid_o && eth_tx_ready_i) begin
        at <= at + 16;
        if (eth_tx_last_o) {size, at, sending} <= 0;
      end
    end
endmodule
