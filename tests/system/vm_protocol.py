"""Both ends of the VM protocol, written from its table and sharing nothing with the manager."""

import socket
import struct

from launcher import PATIENCE
from nica_protocol import HEADER, Speaker, receive_message, words

(CONFIG, NUM_RINGS, GET_UUIDS, ALLOCATE, DEALLOCATE, ATTACH, DETACH, CR_CREATE, CR_DESTROY, CREDITS,
 RPC) = range(1, 12)


def number(address):
    return int.from_bytes(socket.inet_aton(address), "big")


def identity(address, mac):
    return struct.pack("=6s2xI", bytes.fromhex(mac.replace(":", "")), number(address))


def flow(instance, address, port):
    return struct.pack("=IH2xI", number(address), port, instance)


class Listener(socket.socket):
    """Listens, as a hypervisor does."""

    def __init__(self, path):
        super().__init__(socket.AF_UNIX, socket.SOCK_STREAM)
        self.path = path
        self.settimeout(PATIENCE)
        self.bind(str(path))
        self.listen()

    def take(self, kind):
        connection = kind(fileno=self.accept()[0].detach())
        connection.settimeout(PATIENCE)
        return connection


class Guest(Speaker):
    def introduce(self, address, mac):
        assert self.call(CONFIG, identity(address, mac)) == (0,)

    def create(self, ikernel, log_dram_size=0):
        return self.call(ALLOCATE, ikernel + words(log_dram_size))[0]

    def destroy(self, instance):
        assert self.call(DEALLOCATE, words(instance)) == (0,)

    def read(self, instance, address):
        return self.call(RPC, words(instance, address, 0, 0))[0]

    def write(self, instance, address, value):
        assert self.call(RPC, words(instance, address, value, 1)) == (value,)

    def attach(self, instance, address, port):
        return self.call(ATTACH, flow(instance, address, port), 2)

    def detach(self, instance, address, port):
        assert self.call(DETACH, flow(instance, address, port)) == (0,)

    def create_ring(self, instance, qp_number):
        return self.call(CR_CREATE, words(instance, qp_number))[0]

    def destroy_ring(self, ring):
        assert self.call(CR_DESTROY, words(ring)) == (0,)

    def update_credits(self, ring, total):
        assert self.call(CREDITS, words(ring, total)) == (0,)


class ScriptedHost(socket.socket):
    def answer(self, opcode, body, status=0):
        self.sendall(HEADER.pack(opcode, len(body), 0, status) + body)

    def expect(self, opcode, body, reply=bytes(4), status=0):
        """Answers any keep-alives, and then the request, which must be exactly this one."""
        while (message := receive_message(self)) == (NUM_RINGS, 0, 1, 0, b"") and (
                opcode != NUM_RINGS):
            self.answer(NUM_RINGS, words(64))
        assert message == (opcode, len(body), 1, 0, body)
        self.answer(opcode, reply, status)
