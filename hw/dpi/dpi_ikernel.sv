// Stands in for an ikernel that is a C++ model. At each clock edge it reports what moved on the
// ports, lets the model run, and registers its new outputs. The structs are those of
// sim/rtl/plugin/model_ports.h, last member first.
module dpi_ikernel
  import stream_pkg::*;
  import ikernel_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    packet_in_if.ikernel  from_net,
    packet_out_if.ikernel to_host,
    packet_in_if.ikernel  from_host,
    packet_out_if.ikernel to_net,
    register_if.ikernel   registers,
    dram_if.ikernel       dram,
    status_if.ikernel     status
);
  typedef bit [31:0] word_t;
  typedef bit [63:0] long_t;

  typedef struct packed {
    word_t last, bytes, id, flow, ring, owner, ip_id, tag, has_tag;
    word_t destination_port, destination_ip, source_port, source_ip, unused;
    long_t destination_mac, source_mac;
    bit [511:0] data;
  } piece_t;

  typedef struct packed {
    word_t write, address, owner, valid;
    long_t write_bytes;
    bit [511:0] data;
  } dram_request_t;

  typedef struct packed {
    word_t idle, events, reply_data, reply_failed, reply_done;
    word_t sending, from_host_ready, from_net_ready;
    long_t wake_at;
    bit [127:0] uuid;
    dram_request_t dram;
    piece_t piece;
  } outputs_t;

  localparam word_t SENDING_TO_HOST = 1, SENDING_TO_NET = 2;

  import "DPI-C" function void nica_model_receive(bit direction, bit [$bits(piece_t)-1:0] piece);
  import "DPI-C" function void nica_model_access(bit valid, int unsigned operation,
      int unsigned owner, int unsigned address, int unsigned data);
  import "DPI-C" function void nica_model_response(bit error, bit [511:0] data);
  import "DPI-C" function void nica_model_step(bit reset, longint unsigned now,
      int unsigned uncongested, longint unsigned credit, bit beat_left, bit request_left,
      output bit [$bits(outputs_t)-1:0] outputs);

  // Fields are widened to whole words, and the shell counts the length itself.
  /* verilator lint_off UNUSEDSIGNAL */
  outputs_t outputs_q;
  may_send_t seen_q;

  function automatic piece_t piece_of(beat_t beat, meta_t meta);
    return '{
        last: 32'(beat.last), bytes: 32'(beat.bytes), data: beat.data, unused: '0,
        id: meta.id, flow: 32'(meta.flow), ring: 32'(meta.ring), owner: 32'(meta.owner),
        ip_id: 32'(meta.ip_id), tag: 32'(meta.tag), has_tag: 32'(meta.has_tag),
        source_mac: 64'(meta.source_mac), destination_mac: 64'(meta.destination_mac),
        source_ip: meta.source_ip, destination_ip: meta.destination_ip,
        source_port: 32'(meta.source_port), destination_port: 32'(meta.destination_port)
    };
  endfunction

  function automatic meta_t meta_of(piece_t piece);
    return '{
        id: piece.id, flow: 11'(piece.flow), ring: ring_t'(piece.ring), length: '0,
        owner: instance_t'(piece.owner),
        ip_id: 16'(piece.ip_id), tag: 16'(piece.tag), has_tag: piece.has_tag[0],
        source_mac: 48'(piece.source_mac), destination_mac: 48'(piece.destination_mac),
        source_ip: piece.source_ip, destination_ip: piece.destination_ip,
        source_port: 16'(piece.source_port), destination_port: 16'(piece.destination_port)
    };
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

  always_ff @(posedge clk_i) begin
    automatic bit [$bits(outputs_t)-1:0] outputs;
    if (!rst_i) begin
      if (from_net.valid && from_net.ready) begin
        nica_model_receive(TO_HOST, piece_of(from_net.beat, from_net.meta));
      end
      if (from_host.valid && from_host.ready) begin
        nica_model_receive(TO_NET, piece_of(from_host.beat, from_host.meta));
      end
      if (dram.response_valid) nica_model_response(dram.error, dram.read_data);
      nica_model_access(registers.valid && !registers.reply.done, 32'(registers.operation),
                        32'(registers.owner), registers.address, registers.data);
    end
    nica_model_step(rst_i, status.now, 32'(status.may_send.uncongested), status.may_send.credit,
                    (to_host.valid && to_host.ready) || (to_net.valid && to_net.ready),
                    dram.request_valid && dram.request_ready, outputs);
    outputs_q <= outputs;
    seen_q <= status.may_send;
  end

  assign from_net.ready = outputs_q.from_net_ready[0];
  assign from_host.ready = outputs_q.from_host_ready[0];

  assign to_host.valid = outputs_q.sending == SENDING_TO_HOST;
  assign to_host.meta = meta_of(outputs_q.piece);
  assign to_host.beat = '{
      last: outputs_q.piece.last[0],
      bytes: count_t'(outputs_q.piece.bytes),
      data: outputs_q.piece.data
  };
  assign to_net.valid = outputs_q.sending == SENDING_TO_NET;
  assign to_net.meta = to_host.meta;
  assign to_net.beat = to_host.beat;

  assign registers.reply = '{
      done: outputs_q.reply_done[0],
      failed: outputs_q.reply_failed[0],
      data: outputs_q.reply_data
  };

  assign dram.request_valid = outputs_q.dram.valid[0];
  assign dram.write = outputs_q.dram.write[0];
  assign dram.owner = instance_t'(outputs_q.dram.owner);
  assign dram.address = 25'(outputs_q.dram.address);
  assign dram.write_data = outputs_q.dram.data;
  assign dram.write_bytes = outputs_q.dram.write_bytes;
  assign dram.response_ready = 1'b1;

  assign status.uuid = outputs_q.uuid;
  assign status.events = outputs_q.events[regs_pkg::SLOT_EVENTS-1:0];
  assign status.idle = outputs_q.idle[0] && seen_q == status.may_send;
  assign status.wake_at = outputs_q.wake_at;
endmodule
