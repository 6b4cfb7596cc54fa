"""nicasim inline between two real network stacks, and who may reach its registers."""

import contextlib
import json
import signal
import stat
import struct
import subprocess
from errno import ENOSYS
from pathlib import Path

import pytest
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether

from decoders import captured
from launcher import PATIENCE, PYTHON, RunningCard
from machines import TCP_CLIENT, TCP_SERVER, assert_balanced
from support import program, require_tool

SIDES = ("--host-side", "to-host", "--net-side", "to-net")
EXPERIMENT = 0x88b5  # an EtherType that no stack answers
READ, QP_OWNER = 1, 3
VENDOR_ID, VENDOR = 0x900020, 0xace2ce


@pytest.fixture
def host(machine):
    return machine("to-host", 1)


@pytest.fixture
def peer(machine):
    return machine("to-net", 2)


@pytest.fixture
def inline(on_bench, tmp_path):
    cards = []

    def start(*options):
        cards.append(RunningCard(on_bench, tmp_path / "out", (*SIDES, *options)))
        return cards[-1]

    yield start
    for card in cards:
        card.process.kill()
        card.process.wait()


@pytest.fixture
def key(tmp_path):
    return tmp_path / "card.key"


@pytest.fixture
def listening(inline, host, peer, key):
    """Its port is on the bench's own loopback interface."""
    return inline("--listen", "127.0.0.1:0", "--key", key)


def start_manager(host, card, tmp_path):
    """Returns it, and the words that go before a client."""
    environment = ("env", f"NICA_MANAGER_SOCKET={tmp_path / 'manager'}")
    manager = host.serve(*environment, program("nica-manager"), "--card", card.address,
                         "--ready-fd", 1)
    return manager, environment


@contextlib.contextmanager
def tls_client(bench, card, digits):
    """OpenSSL's own client, which carries its standard streams."""
    with subprocess.Popen(
            [*bench.enter, require_tool("openssl"), "s_client", "-quiet", "-tls1_3", "-connect",
             card.address, "-psk", digits, "-psk_identity", "nicasim-card-1"], bufsize=0,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
        try:
            yield client
        finally:
            client.kill()


def ask(client, *requests):
    client.stdin.write(b"".join(struct.pack("III", *request, 0) for request in requests))
    return [struct.unpack("II", client.stdout.read(8)) for _ in requests]


def test_without_a_manager_it_is_a_cable(inline, host, peer):
    card = inline()
    peer.ping(host.ipv4, "-Mdo", "-s8972")
    host.ping(peer.ipv6)
    stats = card.stop()
    assert card.messages == ""
    assert stats["links"]["to_host"]["delivered_bytes"] > 9000
    assert stats["fpga"]["n2h"]["bypass"]["disabled"] == stats["links"]["from_net"]["delivered"]
    assert_balanced(stats["host_side"])
    assert_balanced(stats["net_side"])


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_the_rtl_sees_what_a_cable_would_carry_despite_offloads(inline, host, peer, family):
    card = inline("--pcap")
    host.serve(PYTHON, "-c", TCP_SERVER)
    peer.run(PYTHON, "-c", TCP_CLIENT, getattr(host, family))
    stats = card.stop()
    assert stats["net_side"]["rx"]["sent"] > peer.frames_sent(), "no frame came merged"
    for link in ("from_net", "from_host"):
        assert stats["links"][link]["drops"]["too_long"] == 0
        assert set(captured(card.directory, link, "tcp", "tcp.checksum.status")) == {("1",)}


def test_merged_datagrams_reach_an_ikernel_one_by_one(inline, host, peer, tmp_path):
    _, environment = start_manager(host, inline(), tmp_path)
    host.serve(*environment, program("nica-echo-server"))
    peer.run(PYTHON, "-c", f"""
import socket
UDP_SEGMENT = 103
parts = [b"a" * 100, b"b" * 100, b"c" * 30]
with socket.socket(type=socket.SOCK_DGRAM) as udp:
    udp.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 100)
    udp.sendto(b"".join(parts), ("{host.ipv4}", 1111))
    assert [udp.recv(1000) for _ in parts] == parts
""")


def test_it_leaves_a_timeline_when_it_is_stopped(inline, host, peer):
    card = inline("--timeline")
    peer.ping(host.ipv4)
    card.stop()
    routes = json.loads((card.directory / "timeline.json").read_text())["routes"]
    assert {route["name"] for route in routes} == {
        "inline net → bypass → host", "inline host → bypass → net"}


def test_vlan_tags_are_put_back(inline, host, peer):
    card = inline("--pcap")
    link = Ether(src=peer.mac, dst=host.mac)
    peer.send_frames(link / Dot1Q(vlan=100, prio=3, type=EXPERIMENT) / bytes(50))
    peer.send_frames(link / Dot1AD(vlan=7) / Dot1Q(vlan=8, type=EXPERIMENT) / bytes(50))
    peer.ping(host.ipv4)
    card.stop()
    assert captured(card.directory, "to_host", "vlan", "ieee8021ad.id", "vlan.id",
                    "vlan.priority") == [("", "100", "3"), ("7", "8", "0")]


def test_a_real_host_runs_an_ikernel(inline, host, peer, tmp_path):
    card = inline()
    _, environment = start_manager(host, card, tmp_path)
    host.serve(*environment, program("nica-echo-server"))
    peer.run(program("nica-load"), host.ipv4, "--echo", "--count", 500, "--json", tmp_path / "load")
    assert json.loads((tmp_path / "load").read_text())["echoed"] == 500
    assert card.stop()["host_side"]["tx"]["sent"] < 100, "the host itself saw the datagrams"


def test_a_smaller_mtu_is_announced_and_its_drops_are_counted(inline, machine, peer):
    host = machine("to-host", 1, mtu=1500)
    card = inline()
    assert "more than 1500 bytes will be dropped" in card.next_message()
    peer.send_frames(Ether(src=peer.mac, dst=host.mac, type=EXPERIMENT) / bytes(1501), count=3)
    peer.ping(host.ipv4, "-Mdo", "-s1472")
    assert card.stop()["host_side"]["tx"]["drops"] == {"too_long": 3, "refused": 0}


@pytest.mark.parametrize("side", ["host_side", "net_side"])
def test_a_flood_is_bounded_counted_and_survived(inline, host, peer, side):
    sender, receiver = (host, peer) if side == "host_side" else (peer, host)
    card = inline()
    card.process.send_signal(signal.SIGSTOP)
    sender.send_frames(Ether(src=sender.mac, dst=receiver.mac, type=EXPERIMENT) / bytes(9000),
                       count=5000)
    card.process.send_signal(signal.SIGCONT)
    sender.ping(receiver.ipv4)
    port = card.stop()[side]
    assert_balanced(port)
    assert 5000 < port["rx"]["sent"] <= sender.frames_sent()
    assert port["rx"]["drops"]["socket_full"] > 0


def test_by_default_only_its_user_reaches_the_registers(bench, inline, host, peer):
    card = inline()
    assert stat.S_IMODE(Path(card.address).parent.stat().st_mode) == 0o700
    assert bench.run(require_tool("ss"), "--no-header", "--listening", "--tcp", "--udp") == ""
    card.stop()
    assert not Path(card.address).parent.exists()


def test_a_holder_of_the_key_reaches_the_registers(bench, listening, key):
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    with tls_client(bench, listening, key.read_text().strip()) as client:
        assert ask(client, (READ, VENDOR_ID), (QP_OWNER, 17), (READ, VENDOR_ID)) == [
            (0, VENDOR), (ENOSYS, 0), (0, VENDOR)]
        assert "a manager has connected from 127.0.0.1:" in listening.next_message()
    assert "has gone" in listening.next_message()
    assert listening.stop()["callers"] == {"admitted": 1, "refused": 0}


def test_a_wrong_key_or_none_is_refused(bench, listening):
    with tls_client(bench, listening, "5a" * 32) as client:
        assert client.stdout.read() == b""
    assert "do not hold the same key" in listening.next_message()
    bench.run(PYTHON, "-c", f"""
import socket
plain = socket.create_connection("{listening.address}".split(":"))
plain.sendall({struct.pack("III", READ, VENDOR_ID, 0)})
""")
    assert "refused 127.0.0.1:" in listening.next_message()
    assert listening.stop()["callers"] == {"admitted": 0, "refused": 2}


def test_silent_callers_keep_no_manager_out(bench, listening, key):
    with subprocess.Popen([*bench.enter, PYTHON, "-c", f"""
import socket, sys
held = [socket.create_connection("{listening.address}".split(":")) for _ in range(20)]
sys.stdin.read()
"""], stdin=subprocess.PIPE):
        for _ in range(4):
            assert "it has shown no key" in listening.next_message()
        with tls_client(bench, listening, key.read_text().strip()) as client:
            assert ask(client, (READ, VENDOR_ID)) == [(0, VENDOR)]


@pytest.mark.parametrize("text, mode, endpoint, complaint", [
    ("5a" * 32, 0o644, "127.0.0.1:0", "give it mode 600"),
    ("secret", 0o600, "127.0.0.1:0", "must hold 64 hexadecimal digits"),
    ("5a" * 32, 0o600, "7000", "not of the form HOST:PORT"),
    ("5a" * 32, 0o600, "127.0.0.1:70000", "not of the form HOST:PORT"),
    ("5a" * 32, 0o600, "192.0.2.9:7000", "cannot listen at 192.0.2.9:7000")])
def test_a_bad_key_or_endpoint_is_refused(on_bench, host, peer, key, text, mode, endpoint,
                                          complaint):
    key.write_text(text)
    key.chmod(mode)
    result = on_bench("inline", *SIDES, "--listen", endpoint, "--key", key, status=1)
    assert complaint in result.stderr
    assert key.read_text() == text


@pytest.mark.parametrize("options, complaint", [
    ((*SIDES, "--listen", "127.0.0.1:0"), "--listen and --key go together"),
    ((*SIDES, "--pcap"), "need --out"),
    ((*SIDES, "--ikernel", "nonesuch"), "nonesuch"),
    (("--host-side", "to-host"), "two different interfaces"),
    (("--host-side", "to-host", "--net-side", "to-host"), "two different interfaces"),
    (("--host-side", "to-host", "--net-side", "eth7"), "no Ethernet interface 'eth7'")])
def test_mistakes_on_the_command_line(on_bench, host, peer, options, complaint):
    assert complaint in on_bench("inline", *options, status=2).stderr


def test_a_missing_privilege_is_named(on_bench, host, peer):
    on_bench.command[-1:-1] = ["setpriv", "--bounding-set=-net_raw"]
    assert "CAP_NET_RAW" in on_bench("inline", *SIDES, status=1).stderr


def test_a_link_that_is_down_is_refused(bench, on_bench, host, peer):
    bench.ip("link set to-net down")
    assert "to-net is down" in on_bench("inline", *SIDES, status=1).stderr


@pytest.mark.parametrize("where, change, complaint", [
    ("bench", "link set to-net down", "the interface to-net is down"),
    ("bench", "link delete to-host", "the interface to-host"),
    ("peer", "link set eth0 down", "the interface to-net has no carrier")])
def test_losing_a_link_ends_the_run_with_its_results(request, inline, host, peer, tmp_path, where,
                                                     change, complaint):
    card = inline()
    manager, _ = start_manager(host, card, tmp_path)
    peer.ping(host.ipv4)
    request.getfixturevalue(where).ip(change)
    assert card.wait(status=1)["host_side"]["tx"]["delivered"] > 0
    assert complaint in card.messages
    assert manager.wait(PATIENCE) == 1


def test_the_card_outlives_its_managers(inline, host, peer, tmp_path):
    card = inline()
    for ending in (signal.SIGTERM, signal.SIGKILL):
        manager, environment = start_manager(host, card, tmp_path)
        host.serve(*environment, program("nica-echo-server"))
        peer.run(program("nica-load"), host.ipv4, "--echo", "--count", 10)
        manager.send_signal(ending)
        manager.wait(PATIENCE)
        host.stop_jobs()
        peer.ping(host.ipv4)
    card.stop()
