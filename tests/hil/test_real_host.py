"""nica-manager, libnica and the threshold example on a real kernel, with the RTL as their card."""

import shlex
import subprocess

import pytest

from launcher import PATIENCE
from support import program

FPGA_ENTRIES = "ip route show 10.0.0.1; ip neighbour show 10.0.0.1 nud permanent"


def test_ten_thousand_ring_messages_reach_rxe(guest, inline_card):
    manager = inline_card.start_manager()
    assert inline_card.serve_through_a_ring(10_000, threshold=0) == 10_000
    assert manager.stop(status=0).stderr == ""
    assert guest.run(FPGA_ENTRIES).stdout == ""
    assert inline_card.stop()["fpga"]["slots"]["threshold"]["n2h"]["emitted"]["ring"] == 10_000


def test_the_advice_about_the_route_works(guest, inline_card):
    manager = inline_card.start_manager("")
    advice, *commands = manager.stderr.splitlines()
    assert "rings need a route" in advice
    assert guest.run(FPGA_ENTRIES).stdout == ""
    assert "cannot create a ring" in guest.run("nica-threshold-server --ring", status=1).stderr
    manager.stop(status=0)
    try:
        guest.run("set -e\n" + "\n".join(commands))
        assert inline_card.start_manager("").stop(status=0).stderr == ""
        manager = inline_card.start_manager("--add-route")
        assert 0 < inline_card.serve_through_a_ring(100, threshold=500) < 100
        manager.stop(status=0)
        assert len(guest.run(FPGA_ENTRIES).stdout.splitlines()) == 2  # not the manager's to remove
    finally:
        guest.run("ip route delete 10.0.0.1; ip neighbour delete 10.0.0.1 dev eth0", status=None)


def test_adding_the_route_needs_privilege(guest, inline_card):
    refused = guest.run(
        f"setpriv --bounding-set -net_admin nica-manager --add-route --card {inline_card.address} "
        f"--card-key {shlex.quote(str(inline_card.key))}", status=1)
    assert "cannot add the route to the FPGA: Operation not permitted" in refused.stderr
    assert "ip route replace 10.0.0.1/32 dev eth0" in refused.stderr
    inline_card.start_manager()  # the card was left as it was


QP_OWNERS = """
import errno, os, threading
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.enums import IBV_QPT_UC
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPInitAttr
from nica_protocol import *

context = Context(name="rxe0")
domain, queue = PD(context), CQ(context, 1)
client = Client()
instance = client.create(THRESHOLD)
made = []

def make_ring():
    qp = QP(domain, QPInitAttr(IBV_QPT_UC, scq=queue, rcq=queue))
    assert refusal(client.create_ring, instance, qp.qp_num) == errno.EPERM  # on no port yet
    qp.to_init(QPAttr())
    made.extend([qp, client.create_ring(instance, qp.qp_num)])

thread = threading.Thread(target=make_ring)
thread.start()
thread.join()
while os.path.exists(f"/proc/self/task/{thread.native_id}"):
    pass
qp, ring = made
client.update_credits(ring, 1)

for nobodys in (0, 1, 0xfffff0, 1 << 24 | 1):
    assert refusal(client.create_ring, instance, nobodys) == errno.EPERM
if os.fork() == 0:
    stranger = Client()
    os._exit(refusal(stranger.create_ring, stranger.create(THRESHOLD), qp.qp_num) or 0)
assert os.waitstatus_to_exitcode(os.wait()[1]) == errno.EPERM

qp.close()
assert refusal(client.update_credits, ring, 2) == errno.EPERM
print("done")
"""


def test_the_kernel_says_whose_a_queue_pair_is(guest, inline_card):
    inline_card.start_manager()
    guest.run_python(QP_OWNERS)


def test_an_idle_manager_notices_that_the_simulator_has_gone(bench, inline_card, tmp_path):
    """On the bench, because the guest's connection would end with the FPGA that it crosses."""
    with subprocess.Popen(
            [*bench.enter, program("nica-manager"), "--netdev", "far", "--add-route", "--ready-fd",
             "1", "--socket", tmp_path / "socket", "--card", inline_card.address, "--card-key",
             inline_card.key], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            text=True) as manager:
        assert manager.stdout.readline() == "\n"
        assert "dev far" in bench.ip("route show 10.0.0.1")
        inline_card.stop()
        assert "the card has gone" in manager.communicate(timeout=PATIENCE)[1]
    assert manager.returncode == 1
    assert bench.ip("route show 10.0.0.1") == ""


ORIGINAL_CARD = """
import errno
from nica_protocol import *

client = Client()
assert refusal(client.create, ECHO) == errno.ENOENT  # in the second engine's window
instances = [client.create(THRESHOLD) for _ in range(64)]
assert refusal(client.create, THRESHOLD) == errno.ENOSPC
assert client.read(0, 0x2c) == 0  # the ring of the instance's last owner
client.write(63, 0x24, 0x01020304)
assert (client.read(63, 0x24), client.read(62, 0x24)) == (0x01020304, 0)
client.write(63, 0x3fffffff, 0)
assert client.read(63, 0x999) == 0xffffffff
assert refusal(client.call, 69) == errno.EOPNOTSUPP
print("done")
"""


@pytest.mark.parametrize("settings, transports", [
    ("", ["rdma"]),
    ("STAND_IN_BIG_ENDIAN=1 STAND_IN_NO_RDMA=1", ["rdma", "i2c"]),
], ids=["little-endian", "big-endian-i2c"])
def test_an_innova_card_with_the_original_registers(guest, inline_card, settings, transports):
    manager = inline_card.start_innova_manager(settings)
    assert "original registers only" in manager.stderr
    assert guest.run("cat /run/innova").stdout.splitlines() == [
        *transports, "0x990004 = 0x18001", "0x99201c = 0x45f2",
        "0x9b0004 = 0x28002", "0x9b201c = 0x85f2"]
    assert 0 < inline_card.serve_through_a_ring(500, threshold=500) < 500
    guest.run_python(ORIGINAL_CARD)
    assert "the original has no" not in manager.stop(status=0).stderr
