"""Lets a test hold sockets of a simulated host, and reach its manager, from outside."""

import contextlib
import json
import socket
import struct
import subprocess

from launcher import PATIENCE, PYTHON
from nica_protocol import Client
from support import program

# Says its process id, then makes a socket for each request, and says when it has let go of it.
SOCKET_MAKER = """
import os, socket, struct
link = socket.socket(fileno=0)
link.send(struct.pack("i", os.getpid()))
while request := link.recv(8):
    with socket.socket(*struct.unpack("2i", request)) as made:
        socket.send_fds(link, [b"."], [made.fileno()])
    link.send(b".")
"""


def nicactl(manager_path, *arguments, status=0):
    result = subprocess.run([program("nicactl"), *map(str, arguments)], capture_output=True,
                            env={"NICA_MANAGER_SOCKET": manager_path}, text=True, timeout=PATIENCE)
    assert result.returncode == status, result.stderr
    return result


class Host(contextlib.ExitStack):
    """Closes all that it gave out when it is closed."""

    def __init__(self, testbed, name):
        super().__init__()
        self.link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self.enter_context(testbed.start(name, PYTHON, "-c", SOCKET_MAKER, stdin=theirs))
        self.enter_context(self.link)
        (pid,) = struct.unpack("i", self.link.recv(4))
        self.manager_path = f"/proc/{pid}/root/run/nica-manager.socket"

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_DGRAM):
        self.link.send(struct.pack("2i", family, kind))
        _, (descriptor,), _, _ = socket.recv_fds(self.link, 1, 1)
        assert self.link.recv(1)
        made = self.enter_context(socket.socket(fileno=descriptor))
        made.settimeout(PATIENCE)
        return made

    def bound(self, port=0, address="0.0.0.0"):
        made = self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        made.bind((address, port))
        return made

    def client(self):
        return self.enter_context(Client(self.manager_path))

    def nicactl(self, *arguments, **options):
        return nicactl(self.manager_path, *arguments, **options)

    def rows(self, *arguments):
        return json.loads(self.nicactl("--json", *arguments).stdout)
