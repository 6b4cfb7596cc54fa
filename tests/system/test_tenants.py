"""Quotas, traffic classes and weights, as an administrator and the tenants meet them."""

import errno
import os
import socket

import pytest

from nica_protocol import ECHO, THRESHOLD, Client, refusal
from support import NOBODY, program, require_root

LIST_CLASSES, SET_WEIGHT = 85, 86
ME = f"user:{os.getuid()}"


@pytest.fixture
def testbed(up):
    return up("--ikernel", "threshold", "--ikernel", "echo")


def test_quotas_refuse_what_is_beyond_them_and_show_what_is_used(h0):
    for name, value in ("instances", 2), ("flows", 1), ("dram", "1M"), ("connections", 2):
        h0.nicactl("limit", ME, name, value)
    first, second, third = h0.client(), h0.client(), h0.client()
    assert refusal(third.create, ECHO) == errno.ENOSPC
    assert refusal(first.create, ECHO, log_dram_size=21) == errno.ENOMEM
    instances = first.create(ECHO), second.create(THRESHOLD)
    assert refusal(first.create, ECHO) == errno.ENOSPC
    first.attach(instances[0], h0.bound(1111))
    server = h0.bound(1112)
    assert refusal(second.attach, instances[1], server) == errno.ENOSPC
    assert h0.rows("tenants")[1] == {
        "tenant": ME, "class": None, "instances": 2, "max_instances": 2, "flows": 1, "max_flows": 1,
        "rings": 0, "max_rings": None, "dram": 0, "max_dram": 1 << 20,
        "connections": 4, "max_connections": 2}

    first.destroy(instances[0])
    second.attach(instances[1], server)
    h0.nicactl("limit", ME, "connections", "default")
    third.create(ECHO)
    h0.nicactl("limit", ME, "instances", 0)  # takes nothing away
    assert len(first.instances()) == 2


def test_dram_counts_in_whole_pages_until_it_is_given_back(h0):
    h0.nicactl("limit", "default", "dram", "12K")
    client = h0.client()
    large = client.create(ECHO, log_dram_size=13)
    client.create(ECHO, log_dram_size=6)
    assert h0.rows("tenants")[1]["dram"] == 12 << 10
    assert refusal(client.create, ECHO, log_dram_size=6) == errno.ENOMEM
    client.create(ECHO)
    client.destroy(large)
    client.create(ECHO, log_dram_size=13)


def test_a_ring_beyond_the_quota_fails_in_libnica(testbed, h0):
    h0.nicactl("limit", "default", "rings", 0)
    result = testbed.exec("h0", program("nica-threshold-server"), "--ring", status=1)
    assert "ring" in result.stderr and os.strerror(errno.ENOSPC) in result.stderr


def test_instances_spread_over_the_classes_or_land_where_they_are_told(testbed, h0):
    client = h0.client()
    for _ in range(8):
        client.create(THRESHOLD)
    assert [row["class"] for row in h0.rows("ikernels")] == [0, 1, 2, 3, 4, 5, 6, 0]

    def echo_in(traffic_class):
        return "h0", "env", f"NICA_TRAFFIC_CLASS={traffic_class}", program("nica-echo-server")

    h0.nicactl("limit", "vm:other", "class", 3)
    for wanted, error in (3, errno.EPERM), (7, errno.EINVAL), ("two", errno.EINVAL):
        assert os.strerror(error) in testbed.exec(*echo_in(wanted), status=1).stderr
    with testbed.start(*echo_in(4)) as server:
        assert server.stdout.readline() == "ready\n"
        testbed.exec("h1", program("nica-load"), "h0", "--echo", "--count", 5)
        sent = testbed.down()["hosts"]["h0"]["fpga"]["h2n"]["sent"]
    assert [sent[f"class{each}"]["frames"] for each in range(7)] == [0, 0, 0, 0, 5, 0, 0]


def test_weights_are_set_in_the_card(h0):
    h0.nicactl("weight", 2, 256)
    h0.nicactl("weight", 7, 1)
    assert [row["weight"] for row in h0.rows("classes")] == [47, 47, 256, 47, 47, 47, 47, 1]
    client = h0.client()
    for body in "02000000 00000000", "02000000 01010000", "08000000 01000000":
        assert refusal(client.call, SET_WEIGHT, bytes.fromhex(body)) == errno.EINVAL


def test_mistakes_are_named(h0):
    for arguments, status, complaint in [
        (("weight", 8, 1), 2, "from 0 to 7"),
        (("weight", 1, 0), 2, "from 1 to 256"),
        (("limit", "default", "ring", 1), 2, "there are instances, flows, rings"),
        (("limit", "default", "class", 7), 2, "from 0 to 6"),
        (("limit", "default", "dram", "1T"), 2, "'1T' is not a size"),
        (("limit", "user:no such", "rings", 1), 1, "no user 'no such'"),
        (("limit", "root", "rings", 1), 1, "a tenant is default"),
    ]:
        assert complaint in h0.nicactl(*arguments, status=status).stderr
    h0.nicactl("limit", "user:root", "rings", 1)
    assert "user:0" in [row["tenant"] for row in h0.rows("tenants")]


def test_another_user_is_held_to_its_quota_and_administers_nothing(h0):
    require_root("only root can connect as another user")
    os.chmod(h0.manager_path, 0o666)  # as --group would
    handle = os.open(h0.manager_path, os.O_PATH)
    h0.callback(os.close, handle)

    def connect():
        os.seteuid(NOBODY)
        try:
            return h0.enter_context(Client(f"/proc/self/fd/{handle}"))
        finally:
            os.seteuid(0)

    h0.nicactl("limit", "default", "connections", 1)
    mine = h0.client().create(THRESHOLD)
    first, *spare, last = (connect() for _ in range(6))
    assert last.recv(1, socket.MSG_WAITALL) == b""
    assert {refusal(each.create, ECHO) for each in spare} == {errno.ENOSPC}
    assert [first.create(ECHO)] == first.instances()
    assert refusal(first.call, 70, bytes([mine]).ljust(16, b"\0")) == errno.ENOENT
    assert refusal(first.call, SET_WEIGHT, bytes.fromhex("01000000 01000000")) == errno.EPERM
    assert first.list(LIST_CLASSES, 2)[1] == (1, 47)
