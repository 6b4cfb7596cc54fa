"""host/connect and host/guest, against stock perftest and a peer written on pyverbs."""

import re
import shlex
from pathlib import Path

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Dot1Q
from scapy.utils import rdpcap

from launcher import PYTHON, python, read_stats
from support import program, require_tool

PYTHON_PEER = f"{PYTHON} {shlex.quote(str(Path(__file__).parent / 'peers/read_write_send.py'))}"
EXCHANGES = ["perftest", "perftest-bare", "infinity", "rdma_cm"]
NO_FPGA = ("--fpga", "none")
ON_A_VLAN = """
format_version = 1
[[host]]
[[host.vlan]]
id = 100
addresses = ["203.0.113.1/24"]
[[host]]
[[host.vlan]]
id = 100
addresses = ["203.0.113.2/24"]
"""


def ours(name, arguments=""):
    return f"{shlex.quote(str(program(name)))} {arguments}"


def plain(arguments=""):
    return ours("nica-read-write-send", arguments)


@pytest.fixture
def pair(nicasim):
    """Runs a server on h0 and a client on h1."""
    def run(server, client, *options, exchange="perftest", **keywords):
        ready = "cm:18515" if exchange == "rdma_cm" else "tcp:18515"
        lids = ["--lids"] if exchange == "infinity" else []
        return nicasim.run(*options, *lids, "--timeout", "120s", "--on", "h0", server,
                           "--ready", ready, "--on", "h1", client, **keywords)
    return run


@pytest.fixture
def transfer(pair):
    """Like `pair` for two ends of nica-read-write-send, which must both finish."""
    def run(server, client, exchange, *options, peer="h0"):
        output = pair(f"{server} --exchange {exchange}",
                      f"{client} --exchange {exchange} --peer {peer}",
                      *options, exchange=exchange).stdout
        assert len(re.findall(r" 20000 bytes$|^python: done$", output, re.M)) == 2, output
    return run


@pytest.mark.parametrize("suites", ["Connect*", "Memory/*"])
def test_the_libraries_on_a_device(nicasim, tmp_path, suites):
    result = nicasim.run(*NO_FPGA, "--lids", "--out", tmp_path, "--on", "h0",
                         ours("host_device_test", f"--gtest_filter='{suites}'"))
    assert int(re.search(r"PASSED +\] (\d+) tests", result.stdout)[1]) >= 25
    assert read_stats(tmp_path)["hosts"]["h0"]["hca"]["open_objects"] == 0


def test_a_client_of_stock_ib_write_bw(pair):
    output = pair(f"{require_tool('ib_write_bw')} -F -s 3000",
                  ours("nica-write-bw", "-s 3000 -n 37 --peer h0")).stdout
    assert re.search(r"^ 3000 +37 ", output, re.M), "the stock server prints our report"


@pytest.mark.parametrize("flags", ["", "-m 512", "-x 0", "--ipv6 -x 2"])
def test_a_server_for_stock_ib_write_bw(pair, flags):
    output = pair(ours("nica-write-bw", "-s 3000"),
                  f"{require_tool('ib_write_bw')} -F -s 3000 -n 37 {flags} h0").stdout
    assert "37 messages of 3000 bytes" in output


@pytest.mark.parametrize("role", ["client", "server"])
@pytest.mark.parametrize("name, stock_flags, our_flags", [
    ("ib_read_bw", "", ""), ("ib_send_bw", "", ""), ("ib_send_lat", "", ""),
    ("ib_read_lat", "", ""), ("ib_write_lat", "", ""), ("ib_write_bw", "-c UC", "--uc")])
def test_the_rounds_of_each_perftest_program(pair, role, name, stock_flags, our_flags):
    stock = f"{require_tool(name)} -F -s 64 -n 10 {stock_flags}"
    peer = ours("perftest_peer", f"{name} {our_flags}")
    ends = (stock, f"{peer} --peer h0") if role == "client" else (peer, f"{stock} h0")
    result = pair(*ends, *NO_FPGA)
    if (name, role) != ("ib_read_lat", "client"):  # whose server has nothing to report
        assert re.search(r"^ 64 +10 ", result.stdout, re.M), result.stdout
    assert not re.search("Couldn't|Unable|Failed", result.stderr)


@pytest.mark.parametrize("exchange", EXCHANGES[1:])
def test_an_independent_peer_in_both_roles(transfer, exchange):
    transfer(plain(), PYTHON_PEER, exchange, *NO_FPGA)
    transfer(PYTHON_PEER, plain(), exchange, *NO_FPGA)


@pytest.mark.parametrize("exchange", ["perftest", "rdma_cm"])
@pytest.mark.parametrize("peer, source", [
    ("192.0.2.1", "192.0.2.2"),
    ("2001:db8::1", "2001:db8::2"),
    ("0000:0000:0000:0000:0000:ffff:c000:0201", "192.0.2.2"),
    ("fe80000000000000000000fffe000001", "fe80::ff:fe00:2"),
    ("203.0.113.1", "203.0.113.2 100")])
def test_the_gid_follows_the_peers_name(transfer, tmp_path, exchange, peer, source):
    (tmp_path / "testbed.toml").write_text(ON_A_VLAN)
    transfer(plain(), plain(), exchange, *NO_FPGA, "--testbed", tmp_path / "testbed.toml",
             "--pcap", "--out", tmp_path, peer=peer)
    assert roce_sources(tmp_path / "wire.pcapng", "02:00:00:00:00:02") == {source}


def roce_sources(capture, mac):
    """The source address, and VLAN if any, of each RoCE frame from an adapter."""
    return {frame[UDP].underlayer.src + (f" {frame[Dot1Q].vlan}" if Dot1Q in frame else "")
            for frame in rdpcap(str(capture))
            if frame.src == mac and UDP in frame and frame[UDP].dport == 4791}


def test_an_interface_may_be_named_apart_from_the_side_channel(transfer, tmp_path):
    (tmp_path / "testbed.toml").write_text(ON_A_VLAN)
    transfer(plain("-I eth0.100"), plain("-I eth0.100"), "perftest", *NO_FPGA,
             "--testbed", tmp_path / "testbed.toml", "--pcap", "--out", tmp_path)
    assert roce_sources(tmp_path / "wire.pcapng", "02:00:00:00:00:02") == {"203.0.113.2 100"}


@pytest.mark.parametrize("exchange", ["perftest", "rdma_cm"])
def test_on_a_lossy_link(transfer, exchange):
    transfer(plain(), plain(), exchange, *NO_FPGA, "--loss", "0.02", "--mtu", "1500")


@pytest.mark.parametrize("exchange", ["perftest", "rdma_cm"])
def test_without_namespaces(nicasim, free_port, exchange):
    end = plain(f"--exchange {exchange} --port {free_port}")
    result = nicasim.run(*NO_FPGA, "--no-namespaces", "--on", "h0", end,
                         "--ready", "output:listening", "--on", "h1", f"{end} --peer h0")
    assert "server: received 20000 bytes" in result.stdout


GOOD_START = b"0000:0010:000011:abcdef:00001234:"
AFTER_ADDRESS = b":00" * 10 + b":ff:ff:c0:00:02:02:00000000:\0"


@pytest.mark.parametrize("exchange, sent, complaint", [
    ("perftest-bare", (GOOD_START + b"%016Lx:" + b"%02x:" * 14)[:108], "buffer address.*libhermit"),
    ("perftest-bare", GOOD_START + b"0" * 16 + b":34567000" + AFTER_ADDRESS, "GID byte 0 is"),
    ("perftest-bare", GOOD_START, r"ended before .*\(33 of 59 bytes"),
    ("perftest-bare", GOOD_START + b"0" * 16 + b":00000000\0", "gave no GID"),
    ("perftest", GOOD_START + b"0" * 16 + AFTER_ADDRESS, "skip the opening rounds"),
    ("infinity", b"\2\0\0\0" * 3 + b"\xff" * 1028, "user data length is 4294967295")],
    ids=["libhermit", "split address", "cut short", "no address", "no opening", "oversized"])
def test_a_damaged_record_is_explained(pair, exchange, sent, complaint):
    client = python(f"import socket; socket.create_connection(('h0', 18515)).sendall({sent!r})")
    result = pair(plain(f"--exchange {exchange}"), client, *NO_FPGA, exchange=exchange, status=1)
    assert re.search(complaint, result.stderr), result.stderr


def test_infinitys_exchange_says_that_it_needs_lids(pair):
    end = plain("--exchange infinity")
    assert "--lids" in pair(end, f"{end} --peer h0", *NO_FPGA, status=1).stderr


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_a_guest_with_shuffled_pages_and_a_plain_peer(transfer, exchange):
    transfer(ours("nica-guest"), plain(), exchange)
    transfer(plain(), ours("nica-guest"), exchange)


def test_a_guest_and_an_independent_peer(transfer):
    transfer(ours("nica-guest"), PYTHON_PEER, "perftest-bare", *NO_FPGA)
    transfer(PYTHON_PEER, ours("nica-guest", "--private"), "perftest-bare", *NO_FPGA)


def test_the_examples_notice_wrong_data(pair):
    result = pair(ours("nica-write-bw"), ours("nica-guest", "--peer h0"), *NO_FPGA, status=1)
    assert "what the server offered is wrong at byte 0" in result.stderr


def test_a_target_loads_a_file_only_if_it_fits(nicasim, tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    source.write_bytes(b"12345")
    target = ours("nica-target", shlex.join(["--load", str(source), "--save", str(copy), "true"]))
    refused = nicasim.run(*NO_FPGA, "--on", "h0", f"{target} --size 5 && {target} --size 4",
                          status=1)
    assert "source is larger than --size" in refused.stderr
    assert copy.read_bytes() == b"12345"
