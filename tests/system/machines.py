"""Real Linux network stacks on the bench, for the tests of --uplink and inline."""

import json
import subprocess

from bench import MTU, Bench
from launcher import PATIENCE, PYTHON, wait_for
from support import require_tool

# Sends a megabyte that the kernel merges into long frames, and checks what comes back.
TCP_CLIENT = """
import random, socket, sys
data = random.Random(1).randbytes(1 << 20)
with socket.create_connection((sys.argv[1], 5000)) as stream:
    stream.sendall(data)
    stream.shutdown(socket.SHUT_WR)
    assert stream.makefile("rb").read() == data
"""
TCP_SERVER = """
import socket
with socket.create_server(("", 5000), family=socket.AF_INET6, dualstack_ipv6=True) as listener:
    print("ready", flush=True)
    stream, _ = listener.accept()
    stream.sendall(stream.makefile("rb").read())
"""
SEND_FRAMES = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as port:
    port.bind(("eth0", 0))
    for _ in range(int(sys.argv[2])):
        port.send(bytes.fromhex(sys.argv[1]))
"""


class Machine(Bench):
    """A network namespace of its own, whose eth0 is cabled to the bench's interface `cable`."""

    def __init__(self, bench, cable, number, mtu=MTU):
        super().__init__(inside=bench)
        self.mac = f"02:00:00:00:01:{number:02x}"
        self.ipv4, self.ipv6 = f"192.0.2.{number}", f"2001:db8::{number}"
        self.jobs = []
        bench.ip(f"link add {cable} mtu {mtu} type veth "
                 f"peer eth0 mtu {mtu} address {self.mac} netns {self.holder.pid}")
        bench.ip(f"link set {cable} addrgenmode none")
        bench.ip(f"link set {cable} up")
        self.ip("link set eth0 addrgenmode none")
        self.ip("link set eth0 up")
        self.ip(f"address add {self.ipv4}/24 dev eth0")
        self.ip(f"address add {self.ipv6}/64 dev eth0 nodad")
        for side, name in ((bench, cable), (self, "eth0")):
            wait_for(lambda: "state UP" in side.ip(f"link show {name}"))

    def close(self):
        self.stop_jobs()
        super().close()

    def stop_jobs(self):
        while self.jobs:
            self.jobs[-1].kill()
            self.jobs.pop().communicate()

    def serve(self, *command):
        """Starts a command, and returns once it has printed a line."""
        self.jobs.append(subprocess.Popen([*self.enter, *map(str, command)], text=True,
                                          stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        assert self.jobs[-1].stdout.readline(), self.jobs[-1].communicate(timeout=PATIENCE)
        return self.jobs[-1]

    def send_frames(self, frame, count=1):
        self.run(PYTHON, "-c", SEND_FRAMES, bytes(frame).hex(), count)

    def ping(self, address, *options):
        """Asks again each second, since a request may be dropped."""
        self.run(require_tool("ping"), "-c1", f"-w{PATIENCE}", *options, address)

    def frames_sent(self):
        return json.loads(self.ip("-json -stats link show eth0"))[0]["stats64"]["tx"]["packets"]


def assert_balanced(port):
    for way in (port["rx"], port["tx"]):
        assert way["sent"] == way["delivered"] + sum(way["drops"].values())
