"""--uplink on veth pairs: to a real network stack, and to a second testbed for RoCE."""

import contextlib
import functools
import os
import signal
from pathlib import Path

import pytest
from scapy.layers.l2 import Ether

from decoders import captured
from launcher import PATIENCE, PYTHON, BackgroundTestbeds, ping, python, read_stats, wait_for
from machines import TCP_CLIENT, TCP_SERVER, assert_balanced
from support import require_tool

H0_MAC = "02:00:00:00:00:01"
TESTBED = """
format_version = 1
[[host]]
name = "h0"
mac = "02:00:00:00:00:0{n}"
addresses = ["192.0.2.{n}/24", "2001:db8::{n}/64"]
[[host.vlan]]
id = 100
addresses = ["203.0.113.{n}/24"]
"""


@pytest.fixture
def peer(machine):
    return machine("uplink", 100)


@pytest.fixture
def plug_in(on_bench, tmp_path_factory):
    """`plug_in("uplink", *options)` starts a testbed that lasts until the test ends."""
    with contextlib.closing(BackgroundTestbeds(on_bench, tmp_path_factory)) as start:
        yield functools.partial(start, "--uplink")


@pytest.fixture
def pair(bench, plug_in, tmp_path):
    """Two testbeds on one cable. The first has the addresses that end in 1, the second in 2."""
    bench.add_cable("end1", "end2")
    for n in (1, 2):
        (tmp_path / f"{n}.toml").write_text(TESTBED.format(n=n))
    return [plug_in(f"end{n}", "--testbed", tmp_path / f"{n}.toml", "--pcap") for n in (1, 2)]


def listen(testbed, *command):
    """Starts a program, and returns once the host has a TCP or rdma_cm listener."""
    server = testbed.start("h0", require_tool(command[0]), *command[1:])
    wait_for(lambda: server.poll() is not None or testbed.cm_listener("h0")
             or testbed.exec("h0", require_tool("ss"), "-Hlt").stdout)
    return server


def finish(process):
    output = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, output


def test_a_real_stack_and_a_simulated_host_reach_each_other(peer, plug_in):
    testbed = plug_in("uplink")
    peer.ping("192.0.2.1", "-Mdo", "-s8972")
    testbed.exec("h0", "sh", "-c", ping(peer.ipv6))
    hosts = testbed.down()["hosts"]
    assert list(hosts) == ["h0"]
    assert_balanced(hosts["h0"]["uplink"])


@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::1"])
def test_tcp_survives_the_peers_offloads(peer, plug_in, address):
    testbed = plug_in("uplink", "--pcap")
    server = testbed.start("h0", PYTHON, "-c", TCP_SERVER)
    assert server.stdout.readline()
    peer.run(PYTHON, "-c", TCP_CLIENT, address)
    finish(server)
    port = testbed.down()["hosts"]["h0"]["uplink"]
    assert port["rx"]["sent"] > peer.frames_sent(), "no frame came merged"
    assert set(captured(testbed.directory, "h0.to_host", "tcp", "tcp.checksum.status")) == {("1",)}


def test_the_host_takes_on_a_smaller_mtu(machine, on_bench):
    machine("uplink", 100, mtu=1500)
    output = on_bench.run("--uplink", "uplink", "--on", "h0",
                          f"cat /sys/class/net/eth0/mtu && {require_tool('ibv_devinfo')}").stdout
    assert output.startswith("1500\n")
    assert ["active_mtu:", "1024", "(3)"] in [line.split() for line in output.splitlines()]
    refusal = on_bench.run("--uplink", "uplink", "--mtu", 9000, "--on", "h0", "true", status=2)
    assert "the uplink's MTU of 1500" in refusal.stderr


@pytest.mark.parametrize("gid, vlan", [(0, ""), (1, ""), (2, ""), (4, "100")])
def test_the_adapter_finds_its_peer_without_losing_a_packet(pair, gid, vlan):
    """UC repeats nothing. The side channel is on another network, so it resolves nothing."""
    command = ("ibv_uc_pingpong", "-g", gid, "-n", 10, "-c")
    server = listen(pair[0], *command)
    pair[1].exec("h0", *command, "192.0.2.1" if vlan else "203.0.113.1")
    finish(server)
    assert pair[1].down()["hosts"]["h0"]["next_hops"]["drops"] == {"no_answer": 0, "queue_full": 0}
    assert set(captured(pair[1].directory, "h0.to_net", "udp.dstport == 4791", "eth.dst",
                        "vlan.id")) == {(H0_MAC, vlan)}


@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::1"])
def test_rdma_cm_finds_its_peer(pair, address):
    server = listen(pair[0], "rping", "-s", "-V", "-C", 5, "-a", address)
    pair[1].exec("h0", "rping", "-c", "-V", "-C", 5, "-a", address)
    finish(server)


def test_roce_follows_the_hosts_routes(peer, plug_in):
    testbed = plug_in("uplink", "--pcap")
    testbed.exec("h0", require_tool("ip"), "route", "add", "198.51.100.0/24", "via", peer.ipv4)
    client = testbed.start("h0", require_tool("rping"), "-c", "-a", "198.51.100.7")
    wait_for(lambda: address_errors(peer) > 0)
    testbed.down()
    client.communicate(timeout=PATIENCE)
    assert set(captured(testbed.directory, "h0.to_net", "udp.dstport == 4791", "eth.dst",
                        "ip.dst")) == {(peer.mac, "198.51.100.7")}


def address_errors(machine):
    """How many packets for someone else its stack has received."""
    names, values = (line.split() for line in machine.run("cat", "/proc/net/snmp").splitlines()[:2])
    return int(values[names.index("InAddrErrors")])


def test_an_absent_peer_is_named(peer, on_bench, tmp_path):
    run = on_bench.start("run", "--uplink", "uplink", "--out", tmp_path, "--on", "h0",
                         f"exec {require_tool('rping')} -c -a 192.0.2.77")
    assert "refused: nobody answers for the address 192.0.2.77" in run.stderr.readline()
    run.terminate()
    run.communicate(timeout=PATIENCE)
    assert read_stats(tmp_path)["hosts"]["h0"]["cm"]["refusals"] == 1


def test_a_peer_that_vanishes_fails_the_work_request(pair, on_bench):
    command = ("ib_write_bw", "-x", 1, "-s", 64, "-n", 1_000_000, "-u", 14)
    server = listen(pair[0], *command)
    client = pair[1].start("h0", *command, "192.0.2.1")
    wait_for(lambda: (pair[0].directory / "wire.pcapng").stat().st_size > 200_000)
    simulator, = (pid for pid in on_bench.pids("nicasim-sim")
                  if b"\0end1\0" in Path(f"/proc/{pid}/cmdline").read_bytes())
    os.kill(simulator, signal.SIGKILL)
    server.communicate(timeout=PATIENCE)
    output = client.communicate(timeout=PATIENCE)[1]
    assert client.returncode != 0 and "Failed status 12" in output  # IBV_WC_RETRY_EXC_ERR


def test_a_flood_is_bounded_counted_and_survived(peer, plug_in, on_bench):
    testbed = plug_in("uplink")
    simulator, = on_bench.pids("nicasim-sim")
    os.kill(simulator, signal.SIGSTOP)
    peer.send_frames(Ether(src=peer.mac, dst=H0_MAC, type=0x88b5) / bytes(9000), count=5000)
    os.kill(simulator, signal.SIGCONT)
    peer.ping("192.0.2.1")
    port = testbed.down()["hosts"]["h0"]["uplink"]
    assert_balanced(port)
    assert 5000 < port["rx"]["sent"] <= peer.frames_sent()
    assert port["rx"]["drops"]["socket_full"] > 0


def test_quiet_time_follows_the_wall_clock_and_the_run_still_drains(peer, on_bench, tmp_path):
    result = on_bench.run("--uplink", "uplink", "--out", tmp_path,
                          "--serve", "h0", python("import signal; signal.pause()"),
                          "--on", "h0", "sleep 1")
    assert result.stderr == ""
    stats = read_stats(tmp_path)
    assert stats["simulated_ps"] > 0.5e12
    assert stats["cycles_evaluated"] < stats["cycles"] / 100


def test_several_hosts_share_it_through_a_switch(peer, on_bench, tmp_path):
    on_bench.run("--uplink", "uplink", "--hosts", 2, "--out", tmp_path,
                 "--on", "h0", f"{ping(peer.ipv4)} && {ping('h1')}",
                 "--on", "h1", ping(peer.ipv6))
    stats = read_stats(tmp_path)
    assert_balanced(stats["uplink"])
    assert stats["switches"]["s0"]["ports"]["uplink"]["headroom_bytes"] == 0


@pytest.mark.parametrize("options, complaint", [
    (("--uplink", "eth7"), "no Ethernet interface 'eth7'; this machine has uplink"),
    (("--uplink", "uplink", "--no-namespaces"), "no network stack"),
    (("--uplink", "uplink", "--no-skip"), "--no-skip")])
def test_mistakes_on_the_command_line(peer, on_bench, options, complaint):
    assert complaint in on_bench.run(*options, "--on", "h0", "true", status=2).stderr


def test_a_missing_privilege_is_named(peer, on_bench):
    on_bench.command[-1:-1] = ["setpriv", "--bounding-set=-net_raw"]
    result = on_bench.run("--uplink", "uplink", "--on", "h0", "true", status=125)
    assert "CAP_NET_RAW" in result.stderr


@pytest.mark.parametrize("where, change, complaint", [
    ("bench", "link set uplink down", "the interface uplink is down"),
    ("bench", "link delete uplink", "the interface uplink"),
    ("peer", "link set eth0 down", "the interface uplink has no carrier")])
def test_losing_the_link_ends_the_run_with_its_results(request, peer, on_bench, tmp_path, where,
                                                       change, complaint):
    run = on_bench.start("run", "--uplink", "uplink", "--out", tmp_path,
                         "--on", "h0", f"echo && exec sleep {PATIENCE}")
    assert run.stdout.readline()
    peer.ping("192.0.2.1")
    request.getfixturevalue(where).ip(change)
    assert complaint in run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 125
    assert read_stats(tmp_path)["hosts"]["h0"]["uplink"]["tx"]["delivered"] > 0
