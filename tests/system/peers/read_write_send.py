"""An end of nica-read-write-send on pyverbs, sharing no code with host/connect.

It sends its records a byte at a time, so the other end has to cope with short reads.
"""

import argparse
import ipaddress
import socket
import struct

from pyverbs import cm_enums, enums
from pyverbs.addr import AHAttr, GID, GlobalRoute
from pyverbs.cmid import CMID, AddrInfo, CMEvent, CMEventChannel, ConnParam
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

PORT = 18515
SIZE = 20_000
IPV4_GID = 1
ACCESS = (enums.IBV_ACCESS_LOCAL_WRITE | enums.IBV_ACCESS_REMOTE_READ
          | enums.IBV_ACCESS_REMOTE_WRITE)
TOKEN = struct.Struct("<QI4xQQII")
INFINITY = struct.Struct("<H2xIII1024s")
OFFERED, WRITTEN, SENT = (bytes(i % 251 + seed for i in range(SIZE)) for seed in (1, 2, 3))


class End:
    def __init__(self, context):
        self.context = context
        self.pd = PD(context)
        self.cq = CQ(context, 8)
        self.qp = QP(self.pd, QPInitAttr(enums.IBV_QPT_RC, scq=self.cq, rcq=self.cq,
                                         cap=QPCap(4, 4, 1, 1)))
        self.buffer = MR(self.pd, SIZE, ACCESS)
        self.inbox = MR(self.pd, SIZE, ACCESS)
        self.buffer.write(OFFERED, SIZE)
        self.remote = None

    def token(self):
        return TOKEN.pack(0xdeadbeef, 0, SIZE, self.buffer.buf, self.buffer.lkey, self.buffer.rkey)

    def take_token(self, data):
        *_, address, _, rkey = TOKEN.unpack_from(data)
        self.remote = rkey, address

    def post_receive(self):
        self.qp.post_recv(RecvWR(num_sge=1, sg=[SGE(self.inbox.buf, SIZE, self.inbox.lkey)]))

    def wait(self):
        while not (completions := self.cq.poll()[1]):
            pass
        assert completions[0].status == enums.IBV_WC_SUCCESS, completions[0]

    def perform(self, opcode, data):
        self.buffer.write(data, SIZE)
        request = SendWR(opcode=opcode, num_sge=1,
                         sg=[SGE(self.buffer.buf, SIZE, self.buffer.lkey)])
        request.set_wr_rdma(*self.remote)
        self.qp.post_send(request)
        self.wait()

    def transfer(self, is_server):
        if is_server:
            self.wait()
            assert self.buffer.read(SIZE, 0) == WRITTEN and self.inbox.read(SIZE, 0) == SENT
            return
        self.perform(enums.IBV_WR_RDMA_READ, bytes(SIZE))
        assert self.buffer.read(SIZE, 0) == OFFERED
        self.perform(enums.IBV_WR_RDMA_WRITE, WRITTEN)
        self.perform(enums.IBV_WR_SEND, SENT)


def connect_qp(end, path, qpn, peer_psn, own_psn):
    attr = QPAttr()
    attr.qp_access_flags = ACCESS
    attr.ah_attr, attr.dest_qp_num, attr.path_mtu = path, qpn, enums.IBV_MTU_4096
    attr.rq_psn, attr.sq_psn = peer_psn, own_psn
    attr.max_rd_atomic = attr.max_dest_rd_atomic = 1
    attr.timeout, attr.retry_cnt, attr.rnr_retry, attr.min_rnr_timer = 14, 7, 7, 12
    end.qp.to_rts(attr)


def perftest_bare(end, swap):
    psn = 0xfffffe
    gid = ipaddress.IPv6Address(end.context.query_gid(1, IPV4_GID).gid).packed
    ours = (f"0000:0001:{end.qp.qp_num:06x}:{psn:06x}:{end.buffer.rkey:08x}:"
            f"{end.buffer.buf:016x}:{gid.hex(':')}:00000000:\0")
    *fields, terminator = swap(ours.encode()).split(b":")
    assert terminator == b"\0" and [len(f) for f in fields] == [4, 4, 6, 6, 8, 16, *[2] * 16, 8]
    _, _, qpn, peer_psn, rkey, address, *peer_gid, _ = (int(field, 16) for field in fields)
    end.remote = rkey, address
    route = GlobalRoute(dgid=GID(bytes(peer_gid).hex(":", 2)), sgid_index=IPV4_GID)
    connect_qp(end, AHAttr(is_global=1, gr=route), qpn, peer_psn, psn)


def infinity(end, swap):
    # Infinity's PSNs need not fit in 24 bits.
    ours = INFINITY.pack(end.context.query_port(1).lid, end.qp.qp_num, 1 << 24, TOKEN.size,
                         end.token())
    lid, qpn, peer_psn, length, data = INFINITY.unpack(swap(ours))
    assert not any(data[length:])
    if length:
        end.take_token(data[:length])
    connect_qp(end, AHAttr(dlid=lid), qpn, peer_psn, 0)


def over_tcp(exchange, peer):
    end = End(Context(name="nica0"))
    if peer:
        stream = socket.create_connection((peer, PORT))
    else:
        stream = socket.create_server(("", PORT)).accept()[0]
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def swap(ours):
        theirs = None if peer else stream.recv(len(ours), socket.MSG_WAITALL)
        for byte in ours:
            stream.send(bytes([byte]))
        return theirs or stream.recv(len(ours), socket.MSG_WAITALL)

    exchange(end, swap)
    end.post_receive()
    end.transfer(is_server=not peer)
    stream.shutdown(socket.SHUT_WR)
    assert stream.recv(1) == b""


def over_rdma_cm(peer):
    channel = CMEventChannel()

    def expect(event_type):
        event = CMEvent(channel)
        assert event.event_type == event_type, event.event_str()
        return event

    def step_through(*states):
        for state in states:
            attr, mask = cm_id.init_qp_attr(state)
            end.qp.modify(attr, mask)

    cm_id = CMID(creator=channel)
    if peer:
        cm_id.resolve_addr(AddrInfo(dst=peer, dst_service=str(PORT),
                                    port_space=cm_enums.RDMA_PS_TCP))
        expect(cm_enums.RDMA_CM_EVENT_ADDR_RESOLVED).ack_cm_event()
        cm_id.resolve_route()
        expect(cm_enums.RDMA_CM_EVENT_ROUTE_RESOLVED).ack_cm_event()
        end = End(cm_id.context)
        cm_id.connect(ConnParam(qp_num=end.qp.qp_num))
        reply = expect(cm_enums.RDMA_CM_EVENT_CONNECT_RESPONSE)
        end.take_token(reply.private_data)
        reply.ack_cm_event()
        step_through(enums.IBV_QPS_INIT, enums.IBV_QPS_RTR, enums.IBV_QPS_RTS)
        cm_id.establish()
        end.transfer(is_server=False)
        cm_id.disconnect()
        expect(cm_enums.RDMA_CM_EVENT_DISCONNECTED).ack_cm_event()
        return

    listener = cm_id
    # pyverbs crashes on a wildcard address, which has no device.
    listener.bind_addr(AddrInfo(src=socket.gethostname(), src_service=str(PORT),
                                flags=cm_enums.RAI_PASSIVE, port_space=cm_enums.RDMA_PS_TCP))
    listener.listen()
    request = expect(cm_enums.RDMA_CM_EVENT_CONNECT_REQUEST)
    cm_id = CMID(creator=request, listen_id=listener)
    request.ack_cm_event()
    end = End(cm_id.context)
    step_through(enums.IBV_QPS_INIT, enums.IBV_QPS_RTR, enums.IBV_QPS_RTS)
    end.post_receive()
    reply = ConnParam(qp_num=end.qp.qp_num, data_len=TOKEN.size)
    reply.set_private_data(end.token())
    cm_id.accept(reply)
    expect(cm_enums.RDMA_CM_EVENT_ESTABLISHED).ack_cm_event()
    end.transfer(is_server=True)
    expect(cm_enums.RDMA_CM_EVENT_DISCONNECTED).ack_cm_event()
    cm_id.disconnect()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--exchange", required=True)
    parser.add_argument("--peer")
    arguments = parser.parse_args()
    if arguments.exchange == "rdma_cm":
        over_rdma_cm(arguments.peer)
    else:
        over_tcp({"perftest-bare": perftest_bare, "infinity": infinity}[arguments.exchange],
                 arguments.peer)
    print("python: done")
