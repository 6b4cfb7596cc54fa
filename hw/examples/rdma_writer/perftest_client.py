#!/usr/bin/python3
"""Plays the client of a stock `ib_write_bw -x 1 -m 1024` server on this host, on the NIC's behalf.

A NIC without TCP cannot meet the server itself. This tells the server of the NIC's queue pair, runs
the command given with the server's in PEER_QP, PEER_RKEY and PEER_ADDRESS, and takes its leave.
"""

import ipaddress
import os
import socket
import struct
import subprocess
import sys

NIC_GID = ipaddress.IPv6Address("::ffff:192.0.2.2")
NIC_QP = 1
NIC_FIRST_PSN = 0
MTU_1024 = b"3\0"


def main() -> int:
    if len(sys.argv) < 2:
        print(f"usage: {sys.argv[0]} COMMAND [ARGUMENT]...", file=sys.stderr)
        return 2
    server = socket.create_connection(("127.0.0.1", 18515))

    def swap(ours: bytes) -> bytes:
        server.sendall(ours)
        return server.recv(len(ours), socket.MSG_WAITALL)

    # The version, the sizes of a page and a cache line, and the path MTU.
    for opening in (b"6.06".ljust(16, b"\0"), struct.pack("!I", 4096), struct.pack("!I", 64),
                    MTU_1024):
        swap(opening)
    # LID, READ depth, QP, PSN, rkey, address, GID and SRQ. Repeating the round is a barrier.
    record = (f"0000:0001:{NIC_QP:06x}:{NIC_FIRST_PSN:06x}:{0:08x}:{0:016x}:"
              f"{NIC_GID.packed.hex(':')}:{0:08x}:\0").encode()
    _, _, qp, _, rkey, address, *_ = swap(record).decode().split(":")
    swap(record)
    swap(record)

    peer = {"PEER_QP": f"0x{qp}", "PEER_RKEY": f"0x{rkey}", "PEER_ADDRESS": f"0x{address}"}
    status = subprocess.call(sys.argv[1:], env={**os.environ, **peer})

    swap(record)
    for _ in range(5):  # the figures that the server prints; nothing was measured
        swap(bytes(8))
    swap(record)
    server.sendall(b"done\0")
    server.recv(len(b"done\0"))
    return status


if __name__ == "__main__":
    sys.exit(main())
