"""nica-manager on the RTL: the protocol's bytes and quirks, and keeping clients apart."""

import contextlib
import errno
import os
import random
import resource
import signal
import socket
import stat
import struct
import subprocess
from pathlib import Path

import pytest

import nica_protocol as nica
from frames import measurement
from launcher import PYTHON, wait_for
from nica_protocol import ECHO, PASSTHROUGH, THRESHOLD, refusal, request, words
from support import ROOT, program

H0 = "192.0.2.1"
MIN, COUNT, LIMIT, RING_ID = 0x10, 0x18, 0x24, 0x2c  # registers of the threshold ikernel


@pytest.fixture
def send(h1):
    """`send(port, value)` sends h0 a datagram from h1, and returns its payload."""
    sender = h1.socket()

    def send(port, value):
        sender.sendto(measurement(value), (H0, port))
        return measurement(value)

    return send


def test_replies_byte_for_byte(h0):
    client = h0.client()
    name, uuid = b"eth0".ljust(16, b"\0").hex(), PASSTHROUGH.hex()
    for sent, expected in [
        (f"0100 2000 0100 0000 {name} {uuid}", "0100 0400 0000 0000 00000000"),
        (f"0900 2800 0100 0000 efbeadde {name} {uuid} 00000000",
         "0900 0800 0000 0000 08000000 01000000"),
        # Any `write` but 0 writes, and a read ignores the value that it carries.
        ("0300 1000 0100 0000 01000000 10000000 2a000000 00010000", "0300 0400 0000 0000 2a000000"),
        ("0300 1000 0100 0000 01000000 10000000 07000000 00000000", "0300 0400 0000 0000 2a000000"),
        ("0200 0400 0100 0000 01000000", "0200 0400 0000 0000 00000000"),
        ("0200 0400 0100 0000 01000000", "0200 0400 0000 0200 00000000"),
        ("0a00 0800 0100 0000 0200 0400 0100 0000", "0a00 0400 0000 2600 00000000"),
        ("0200 0400 0100 0000 00000000", "0200 0400 0000 0000 00000000"),
    ]:
        client.sendall(bytes.fromhex(sent))
        assert client.recv(100) == bytes.fromhex(expected)


def test_creation_names_what_is_wrong_and_leaks_no_instance(h0):
    client = h0.client()
    assert refusal(client.create, bytes(16)) == errno.ENOENT
    for netdev in (b"", b"lo", b"eth", b"eth0xxxxxxxxxxxx"):
        assert refusal(client.create, THRESHOLD, netdev=netdev) == errno.ENODEV
    whole = client.create(ECHO, log_dram_size=31)
    assert refusal(client.create, THRESHOLD, log_dram_size=20) == errno.ENOMEM
    client.destroy(whole)
    assert refusal(client.create, THRESHOLD, log_dram_size=0xdeadbeef) == errno.EINVAL

    instances = [client.create(THRESHOLD, netdev=b"eth0\0rubbish") for _ in range(64)]
    assert refusal(client.create, THRESHOLD) == errno.ENOSPC
    client.create(ECHO)
    for instance in instances:
        client.write(instance, LIMIT, 1000 + instance)
    assert [client.read(each, LIMIT) - 1000 for each in instances] == instances


def test_an_address_without_a_register_is_no_error_and_reaches_no_other(h0):
    client = h0.client()
    instance = client.create(THRESHOLD)
    client.write(instance, LIMIT, 5)
    for address in (0x999, 0x3fffffff, 1 << 30 | LIMIT, 1 << 31 | LIMIT, 0xffffffff):
        client.write(instance, address, 9)
        assert client.read(instance, address) == 0xffffffff
    assert client.read(instance, LIMIT) == 5


@pytest.mark.parametrize("address", ["0.0.0.0", H0, "::", f"::ffff:{H0}"])
def test_attach_steers_a_port_until_detach(h0, send, address):
    client, server = h0.client(), h0.bound(1111, address)
    instance = client.create(THRESHOLD)
    client.write(instance, LIMIT, 10)
    assert all(1 <= flow <= 1024 for flow in client.attach(instance, server))
    assert refusal(client.attach, instance, server) == errno.EADDRINUSE
    send(1111, 9)
    assert send(1111, 10) == server.recv(100)

    client.detach(instance, server)
    assert refusal(client.detach, instance, server) == errno.ENOENT
    assert send(1111, 9) == server.recv(100)
    assert client.read(instance, COUNT) == 2


def test_the_manager_keeps_no_copy_of_a_socket(h0):
    client, server = h0.client(), h0.bound(1111)
    client.attach(client.create(THRESHOLD), server)
    server.close()
    assert refusal(h0.bound, 1111) is None


def test_attach_checks_the_socket(h0):
    client = h0.client()
    instance = client.create(THRESHOLD)
    tcp = h0.socket(kind=socket.SOCK_STREAM)
    tcp.bind(("", 1111))
    with open(os.devnull) as file, socket.socket(type=socket.SOCK_DGRAM) as foreign:
        foreign.bind(("127.0.0.1", 0))
        for passed, expected in [
            (file, errno.ENOTSOCK),
            (h0.socket(socket.AF_UNIX), errno.EAFNOSUPPORT),
            (h0.bound(1112, "::1"), errno.EAFNOSUPPORT),
            (tcp, errno.EPROTONOSUPPORT),
            (h0.socket(), errno.EINVAL),
            (h0.bound(4791), errno.EPERM),
            (foreign, errno.EPERM),
        ]:
            assert refusal(client.attach, instance, passed) == expected, passed
    assert client.list(nica.LIST_FLOWS, 5) == []


def test_a_descriptor_message_may_come_early_empty_or_never(h0):
    client, server = h0.client(), h0.bound(1111)
    instance = client.create(THRESHOLD)
    detach = request(nica.DETACH, words(instance))

    client.attach(instance, server)
    socket.send_fds(client, [detach + b"\0"], [server.fileno()])
    assert client.reply(nica.DETACH) == (0, 0)

    client.begin_attach(instance)
    client.sendall(b"\0" + detach + b"\0")
    assert refusal(client.reply, nica.ATTACH) == errno.EINVAL
    assert refusal(client.reply, nica.DETACH) == errno.EINVAL

    client.begin_attach(instance)
    client.sendall(detach)
    assert client.read(instance, MIN) == 0xffffffff

    assert refusal(client.attach, instance + 1, server) == errno.ENOENT
    assert refusal(client.detach, instance + 1, server) == errno.ENOENT
    client.sendall(request(nica.DETACH, b"too long"))
    client.pass_descriptor(server)
    assert refusal(client.reply, nica.DETACH) == errno.EINVAL
    assert client.instances() == [instance]


def test_malformed_requests_get_an_errno_and_keep_the_stream_in_step(h0):
    client = h0.client()
    instance = client.create(THRESHOLD)
    sizes = {1: 32, 2: 4, 3: 16, 4: 4, 5: 4, 6: 8, 7: 4, 8: 8, 9: 40, 70: 16}
    for opcode, size in sizes.items():
        for wrong in (0, size - 1, size + 1, 65535):
            assert refusal(client.call, opcode, bytes(wrong)) == errno.EINVAL
    for opcode in (0, 10, 256, 65535):
        assert refusal(client.call, opcode, request(nica.DESTROY, words(instance))) == errno.ENOSYS
    client.sendall(request(nica.DESTROY, words(instance), flags=0))
    assert refusal(client.reply, nica.DESTROY) == errno.EINVAL

    chance = random.Random(1)
    for opcode in chance.choices([1, 2, 3, 6, 7, 8, 9, 70], k=1000):
        assert refusal(client.call, opcode, chance.randbytes(sizes[opcode])) is not None
    assert client.instances() == [instance]


def test_no_client_stalls_another(h0):
    message = request(nica.CREATE_ATTRS, nica.creation(THRESHOLD))
    halves = {cut: h0.client() for cut in (1, 7, 8, 20)}
    for cut, client in halves.items():
        client.sendall(message[:cut])
    h0.client().begin_attach(0)
    h0.client().sendall(request(nica.DETACH, words(0)))

    never_reads = h0.client()
    never_reads.setblocking(False)
    while refusal(never_reads.send, request(nica.LIST_SLOTS) * 512) != errno.EAGAIN:
        pass

    assert h0.client().create(PASSTHROUGH) == 0
    for cut, client in halves.items():
        client.sendall(message[cut:])
        client.reply(nica.CREATE_ATTRS, 2)


def lingering_socket(host):
    """A TCP socket with data that its peer never takes, so that its last close blocks for a day."""
    listener, sender = (host.socket(kind=socket.SOCK_STREAM) for _ in range(2))
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    sender.connect(listener.getsockname())
    sender.setblocking(False)
    while refusal(sender.send, bytes(65536)) != errno.EAGAIN:
        pass
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("2i", 1, 86400))
    return sender


@pytest.mark.parametrize("way", ["attached", "unasked for", "behind others", "never read",
                                 "inside another", "without room"])
def test_a_descriptor_whose_close_blocks_stalls_nobody(testbed, h0, way):
    client, other, lingering = h0.client(), h0.client(), lingering_socket(h0)
    instance = client.create(THRESHOLD)
    assert other.instances() == [instance]
    if way != "unasked for":
        client.begin_attach(instance)
    if way == "never read":
        client.sendall(request(nica.LIST_SLOTS) * 1024)
    others = [client.fileno()] * 20 if way == "behind others" else []

    manager = peer_process(client)
    if way == "without room":
        resource.prlimit(manager, resource.RLIMIT_NOFILE, (3, 3))
    if way == "inside another":
        passed, inlet = socket.socketpair()
        with inlet, lingering:
            socket.send_fds(inlet, [b"."], [lingering.fileno()])
    else:
        passed = lingering

    # Stopped, so that the manager's reference is sure to be the last.
    os.kill(manager, signal.SIGSTOP)
    wait_for(lambda: "T (stopped)" in Path(f"/proc/{manager}/status").read_text())
    socket.send_fds(client, [b"\0"], [*others, passed.fileno()])
    passed.close()
    client.close()
    os.kill(manager, signal.SIGCONT)

    wait_for(lambda: other.instances() == [])
    other.create(ECHO)
    wait_for(lambda: own_threads(manager) == 1)


def own_threads(pid):
    """Without a sanitizer's, which blocks every signal."""
    count = 0
    for status in Path(f"/proc/{pid}/task").glob("*/status"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            count += "SigBlk:\tffff" not in status.read_text()
    return count


def peer_process(connection):
    return struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def test_a_connection_cannot_touch_the_instance_of_another(h0):
    owner, other, server = h0.client(), h0.client(), h0.bound(1111)
    instance = owner.create(THRESHOLD)
    owner.write(instance, LIMIT, 7)
    owner.attach(instance, server)

    assert refusal(other.read, instance, LIMIT) == errno.ENOENT
    assert refusal(other.write, instance, LIMIT, 0) == errno.ENOENT
    assert refusal(other.attach, instance, h0.bound()) == errno.ENOENT
    assert refusal(other.detach, instance, server) == errno.ENOENT
    assert refusal(other.detach, other.create(THRESHOLD), server) == errno.ENOENT
    assert refusal(other.create_ring, instance, 2) == errno.ENOENT
    assert refusal(other.destroy, instance) == errno.ENOENT
    assert owner.read(instance, LIMIT) == 7
    owner.detach(instance, server)


def test_a_killed_client_is_freed_and_cleared_before_reuse(testbed, h0, send):
    client = h0.client()
    with testbed.start("h0", program("nica-threshold-server"), "--ring", "-v", "5") as server:
        assert server.stdout.readline() == "ready\n"
        ((instance, pid, *_),) = client.list(nica.LIST_INSTANCES, 7)
        send(1111, 3)
        wait_for(lambda: client.call(70, words(instance, COUNT, 0, 0)) == (1,))
        ((_, _, qp_number, _),) = client.list(nica.LIST_RINGS, 4)
        mine = client.create(ECHO)
        assert refusal(client.create_ring, mine, qp_number) == errno.EPERM
        assert refusal(client.update_credits, 1, 0) == errno.ENOENT
        assert refusal(client.destroy_ring, 1) == errno.ENOENT
        os.kill(pid, signal.SIGKILL)

    wait_for(lambda: client.instances() == [mine])
    assert client.list(nica.LIST_FLOWS, 5) == client.list(nica.LIST_RINGS, 4) == []
    successor = h0.bound(1111)
    assert send(1111, 3) == successor.recv(100)
    assert instance in [client.create(THRESHOLD) for _ in range(64)]
    registers = [client.read(instance, each) for each in (MIN, COUNT, LIMIT, RING_ID)]
    assert registers == [0xffffffff, 0, 0, 0]
    assert testbed.down()["hosts"]["h0"]["hca"]["open_objects"] == 0


def test_an_instance_cannot_send_to_the_ring_of_another(testbed, h0, send):
    client = h0.client()
    with testbed.start("h0", program("nica-threshold-server"), "--ring", "--count", "1") as server:
        assert server.stdout.readline() == "ready\n"
        for port, ikernel, register in (2222, THRESHOLD, RING_ID), (2223, PASSTHROUGH, 0x10):
            intruder = client.create(ikernel)
            client.write(intruder, register, 1)
            client.attach(intruder, h0.bound(port))
            send(port, 666)
        send(1111, 42)
        assert " received=1 received_sum=42 " in server.stdout.read()
    assert testbed.down()["hosts"]["h0"]["hca"]["messages_received"] == 1


def test_a_full_flow_table_gives_enospc_and_recovers(h0):
    client = h0.client()
    instance = client.create(THRESHOLD)

    def attach(port):
        with h0.bound(port) as server:
            return refusal(client.attach, instance, server)

    ports = random.Random(1).sample(range(5000, 65536), 1025)
    outcomes = [attach(port) for port in ports]
    assert set(outcomes[:512]) == {None}
    assert set(outcomes) == {None, errno.ENOSPC}
    assert len(client.list(nica.LIST_FLOWS, 5)) == outcomes.count(None)
    client.destroy(instance)
    instance = client.create(THRESHOLD)
    assert attach(ports[outcomes.index(errno.ENOSPC)]) is None


RINGS = """
import errno
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.enums import IBV_QPT_UC
from pyverbs.pd import PD
from pyverbs.qp import QP, QPInitAttr
from nica_protocol import *

context = Context(name="nica0")
domain, queue = PD(context), CQ(context, 1)
qps = [QP(domain, QPInitAttr(IBV_QPT_UC, scq=queue, rcq=queue)) for _ in range(64)]
*numbers, spare = [qp.qp_num for qp in qps]
client = Client()
instance = client.create(THRESHOLD)

assert [client.create_ring(instance, number) for number in numbers] == [*range(1, 64)]
assert refusal(client.create_ring, instance, spare) == errno.ENOSPC
client.destroy_ring(5)
assert refusal(client.destroy_ring, 5) == errno.ENOENT
assert refusal(client.create_ring, instance, numbers[0]) == errno.EADDRINUSE
for nobodys in (0, 1, 0xfffff0, 1 << 24 | spare):
    assert refusal(client.create_ring, instance, nobodys) == errno.EPERM
assert client.create_ring(instance, spare) == 5

for total, kept in (65535, 65535), (3, 3), (0xffff0007, 7):
    client.update_credits(1, total)
    assert client.list(LIST_RINGS, 4)[0] == (1, instance, numbers[0], kept)
qps[0].close()
assert refusal(client.update_credits, 1, 8) == errno.EPERM

client.destroy(instance)
assert refusal(client.update_credits, 2, 1) == errno.ENOENT
print("done")
"""


def test_rings_need_the_callers_own_queue_pair(testbed):
    result = testbed.exec("h0", "env", f"PYTHONPATH={ROOT}/tests/system", PYTHON, "-Bc", RINGS)
    assert result.stdout == "done\n"


def test_the_socket_is_private_and_a_card_has_one_manager(testbed, h0, tmp_path):
    assert stat.S_IMODE(os.stat(h0.manager_path).st_mode) == 0o600
    second = testbed.exec("h0", program("nica-manager"), status=1)
    assert "another manager is listening" in second.stderr
    second = testbed.exec("h0", program("nica-manager"), "--socket", tmp_path / "other", status=1)
    assert "the card has another manager" in second.stderr
    assert not list(tmp_path.iterdir())
    h0.client().create(ECHO)


@pytest.mark.parametrize("arguments, status, complaint", [
    ([], 2, "no card"),
    (["--card", "card", "--netdev", "nonesuch"], 1, "no interface 'nonesuch'"),
    (["--card", "absent"], 1, "cannot reach the simulator at absent"),
    (["--card", "card", "--card-timeout", "1"], 1, "the simulator does not answer"),
    (["--card", "127.0.0.1:1"], 1, "HOST:PORT needs --card-key"),
    (["--card", "127.0.0.1:1", "--card-key", "absent"], 1, "absent"),
    (["--innova", "absent"], 1, "cannot open absent"),
    (["--innova", "file"], 1, "file is not the device file of an Innova card"),
    (["--innova", "file", "--card", "card"], 2, "--innova cannot go with --card"),
    (["--vm-port", "absent"], 1, "cannot open absent"),
    (["--vm-port", "file"], 1, "file is neither a port nor a socket"),
    (["--vm-port", "file", "--card", "card"], 2, "--vm-port cannot go with"),
    (["--card", "card", "--group", "no such"], 1, "no group 'no such'"),
    (["--card", "card", "--socket", "file"], 1, "file exists and is not a socket"),
])
def test_a_manager_that_cannot_start_says_why(tmp_path, arguments, status, complaint):
    (tmp_path / "file").touch()
    netdev = [] if "--netdev" in arguments else ["--netdev", "lo"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent_card:
        silent_card.bind(str(tmp_path / "card"))
        silent_card.listen()
        result = subprocess.run([program("nica-manager"), *netdev, *arguments], cwd=tmp_path,
                                env={"NICA_MANAGER_SOCKET": "socket"}, capture_output=True,
                                text=True)
    assert (result.returncode, complaint in result.stderr) == (status, True), result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["card", "file"]


def test_an_endless_catalog_is_refused():
    result = subprocess.run([program("nica-manager"), "--card", "absent"], capture_output=True,
                            env={"NICA_CATALOG": "/dev/zero"}, text=True)
    assert result.returncode == 1 and "/dev/zero: it is larger than 1 MiB" in result.stderr
