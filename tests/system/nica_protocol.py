"""A client of the manager, written from the protocol's tables and sharing nothing with libnica."""

import socket
import struct
import uuid

CREATE, DESTROY, RPC, ATTACH, DETACH, CR_CREATE, CR_DESTROY, CREDITS, CREATE_ATTRS = range(1, 10)
LIST_SLOTS, LIST_INSTANCES, LIST_FLOWS, LIST_RINGS = range(65, 69)

PASSTHROUGH = uuid.UUID("38a8ea3c-cf7d-4bfb-abe0-ebe355cc948d").bytes
THRESHOLD = uuid.UUID("2b49fec3-d30c-464d-a6a1-171f9e4443f1").bytes
ECHO = uuid.UUID("6d1efc9b-8655-42d7-8000-9e3e998dbd5c").bytes

HEADER = struct.Struct("=4H")


def words(*values):
    return struct.pack(f"={len(values)}I", *values)


def request(opcode, body=b"", flags=1):
    return HEADER.pack(opcode, len(body), flags, 0) + body


def creation(ikernel, netdev=b"eth0", log_dram_size=0, size=40):
    return struct.pack("=I16s16sI", size, netdev, ikernel, log_dram_size)


def receive_message(connection):
    """The header's four fields and the body."""
    def receive(size):
        data = b""
        while len(data) < size:
            piece = connection.recv(size - len(data))
            if not piece:
                raise EOFError
            data += piece
        return data

    fields = HEADER.unpack(receive(HEADER.size))
    return (*fields, receive(fields[1]))


def refusal(call, *arguments, **options):
    """The errno with which a call fails, or None."""
    try:
        call(*arguments, **options)
    except OSError as error:
        return error.errno


class Speaker(socket.socket):
    """A status other than 0 raises OSError."""

    def reply(self, opcode, count=None):
        """The words of the next reply, which must be to `opcode` and have `count` of them."""
        echoed, length, flags, status, body = receive_message(self)
        assert (echoed, flags) == (opcode, 0)
        if status != 0:
            assert body == bytes(4)
            raise OSError(status, f"opcode {opcode}")
        assert count is None or length == 4 * count
        return struct.unpack(f"={length // 4}I", body)

    def call(self, opcode, body=b"", count=1):
        self.sendall(request(opcode, body))
        return self.reply(opcode, count)


class Client(Speaker):
    def __init__(self, path="/var/run/nica-manager.socket"):
        super().__init__(socket.AF_UNIX, socket.SOCK_STREAM)
        self.settimeout(120)
        self.connect(str(path))

    def pass_descriptor(self, file):
        socket.send_fds(self, [b"\0"], [file.fileno()])

    def create(self, ikernel, **options):
        size, instance = self.call(CREATE_ATTRS, creation(ikernel, **options), 2)
        assert size == 8
        return instance

    def destroy(self, instance):
        assert self.call(DESTROY, words(instance)) == (0,)

    def read(self, instance, address):
        return self.call(RPC, words(instance, address, 0x5a5a5a5a, 0))[0]

    def write(self, instance, address, value):
        assert self.call(RPC, words(instance, address, value, 1)) == (value,)

    def begin_attach(self, instance):
        self.sendall(request(ATTACH, words(instance)))
        assert receive_message(self) == (ATTACH, 4, 0, 0, bytes(4))

    def attach(self, instance, file):
        self.begin_attach(instance)
        self.pass_descriptor(file)
        return self.reply(ATTACH, 2)

    def detach(self, instance, file):
        self.sendall(request(DETACH, words(instance)))
        self.pass_descriptor(file)
        assert self.reply(DETACH, 2) == (0, 0)

    def create_ring(self, instance, qp_number):
        return self.call(CR_CREATE, words(instance, qp_number))[0]

    def destroy_ring(self, ring):
        assert self.call(CR_DESTROY, words(ring)) == (0,)

    def update_credits(self, ring, total):
        assert self.call(CREDITS, words(ring, total)) == (0,)

    def list(self, opcode, width):
        flat = self.call(opcode, count=None)
        return [flat[at:at + width] for at in range(0, len(flat), width)]

    def instances(self):
        return [record[0] for record in self.list(LIST_INSTANCES, 7)]
