"""The VM protocol over virtio-serial: a manager in the guest, and the host's on the bench."""

import json
import subprocess

import pytest

from hosts import nicactl
from launcher import PATIENCE, wait_for
from support import program

REGISTERS = """
import errno
from nica_protocol import *

client = Client()
assert refusal(client.create, bytes(16)) == errno.ENOENT
first, second = client.create(THRESHOLD), client.create(THRESHOLD)
client.write(first, 0x24, 0x01020304)
assert [client.read(each, 0x24) for each in (first, second)] == [0x01020304, 0]
assert client.read(first, 0x10) == 0xffffffff
assert refusal(client.create, THRESHOLD) == errno.ENOSPC
print("done")
"""


@pytest.fixture
def on_host(bench, guest, inline_card, tmp_path):
    """`on_host("flows")` gives the rows of nicactl, from a manager that serves the guest."""
    socket = tmp_path / "manager"
    with subprocess.Popen(
            [*bench.enter, program("nica-manager"), "--netdev", "far", "--ready-fd", "1",
             "--socket", socket, "--card", inline_card.address, "--card-key", inline_card.key],
            stdout=subprocess.PIPE, text=True) as manager:
        try:
            assert manager.stdout.readline() == "\n"
            nicactl(socket, "add-vm", "guest", guest.IPV4, guest.MAC, guest.port, 1000 * PATIENCE)
            yield lambda *words: json.loads(nicactl(socket, "--json", *words).stdout or "null")
        finally:
            manager.terminate()


def test_a_guest_uses_the_card_through_its_host(guest, inline_card, on_host):
    on_host("limit", "vm:guest", "instances", 2)
    manager = inline_card.await_manager("nica-manager --add-route")
    guest.run_python(REGISTERS)
    wait_for(lambda: on_host("ikernels") == [])
    assert 0 < inline_card.serve_through_a_ring(100, threshold=500) < 100

    # A manager that dies leaves the port connected, as a reboot does.
    guest.start("nica-threshold-server --threshold 123").wait_for_output("ready")
    assert on_host("read", "threshold", "threshold") == [{"value": 123}]
    assert [(flow["address"], flow["port"]) for flow in on_host("flows")] == [(guest.IPV4, 1111)]
    manager.stop("KILL")
    try:
        manager = inline_card.await_manager("nica-manager")
        assert on_host("ikernels") == on_host("flows") == []
        on_host("remove-vm", "guest")
        assert "the host's manager is not connected" in manager.wait(status=1).stderr
    finally:
        guest.run("ip route delete 10.0.0.1; ip neighbour delete 10.0.0.1 dev eth0", status=None)
