"""Switches under stock programs and built-in flows. tshark and Scapy read what they send."""

import json
import socket

import pytest
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from decoders import captured, has_valid_icrc
from hosts import Host
from launcher import ping, read_stats, time_out

TREE = """
switch = [{name = "spine"}, {name = "left", links = "spine", link_gbps = 400},
          {name = "right", links = "spine", link_delay = "2us"}]
host = [{switch = "left"}, {switch = "left", fpga = "none"},
        {switch = "right", fpga = "none", count = 2}]
"""
ETHER_TYPE = 0x88b5  # for experiments


@pytest.fixture
def lab(tmp_path):
    """`lab(text)` gives the options for a testbed file, with the results beside it."""
    def write(text):
        (tmp_path / "lab.toml").write_text(f"format_version = 1\n{text}")
        return "--testbed", tmp_path / "lab.toml", "--out", tmp_path, "--timeout", "200s"
    return write


def test_three_hosts_get_a_switch_which_sends_each_frame_one_way(nicasim, tmp_path):
    nicasim.run("--hosts", 3, "--out", tmp_path, "--pcap",
                "--on", "h2", f"{ping('h0', '-4')} && {ping('h0', '-6')}")
    echoes = "icmp || icmpv6.type in {128, 129}"
    seen = [captured(tmp_path, f"h{n}.from_net", echoes, "eth.src") for n in range(3)]
    assert seen == [[("02:00:00:00:00:03",)] * 2, [], [("02:00:00:00:00:01",)] * 2]
    switch = read_stats(tmp_path)["switches"]["s0"]
    assert switch["received"] == switch["forwarded"] + switch["flooded"] + switch["filtered"]


def test_hosts_may_need_more_descriptors_than_their_commands_get(nicasim):
    nicasim.command[:0] = ["prlimit", "--nofile=40:"]
    assert nicasim.run("--hosts", 10, "--fpga", "none", "--on", "h9", "ulimit -n").stdout == "40\n"


def test_addresses_are_learnt_and_groups_flooded_across_a_tree(up, lab):
    testbed = up(*lab(TREE)[:2], "--fpga", "none")
    newcomer, group = "02:00:00:00:aa:01", "03:00:00:00:00:07"
    with Host(testbed, "h0") as h0, Host(testbed, "h1") as h1, Host(testbed, "h3") as h3:
        ports = [host.socket(socket.AF_PACKET, socket.SOCK_RAW) for host in (h0, h1, h3)]
        for port in ports:
            port.bind(("eth0", ETHER_TYPE))

        def send(sender, source, destination, word):
            ports[sender].send(bytes(Ether(src=source, dst=destination, type=ETHER_TYPE) / word))

        def next_word(port):
            return ports[port].recv(100)[14:].rstrip(b"\0")

        send(0, "02:00:00:00:00:01", newcomer, b"unknown")
        assert next_word(1) == next_word(2) == b"unknown"
        send(2, newcomer, "02:00:00:00:00:01", b"answer")
        assert next_word(0) == b"answer"
        send(0, "02:00:00:00:00:01", newcomer, b"learnt")
        send(0, "02:00:00:00:00:01", group, b"group")
        assert [next_word(1), next_word(2), next_word(2)] == [b"group", b"learnt", b"group"]


def test_pauses_and_marks_are_what_other_tools_expect(nicasim, lab, tmp_path):
    nicasim.run(*lab("""
        host = [{count = 4, fpga = "none"}]
        switching = {buffer = "200kB", ecn_max = "20kB"}
        incast = [{to = "h0", size = "200kB", priority = 3}]"""), "--pcap")
    port = read_stats(tmp_path)["switches"]["s0"]["ports"]
    pauses = captured(tmp_path, "h1.from_net", "macc.opcode == 0x0101 && !_ws.expert", "eth.dst",
                      "macc.cbfc.enbv", "macc.cbfc.pause_time.c3")
    assert set(pauses) == {("01:80:c2:00:00:01", "0x0008", time) for time in ("65535", "0")}
    assert [pause[2] for pause in pauses].count("65535") == port["h1"]["pauses_sent"]

    marked = captured(tmp_path, "h0.from_net", "ip.dsfield.ecn == 3 && ip.checksum.status == 1",
                      "frame.number")
    assert len(marked) == port["h0"]["ecn_marked"] > 0
    assert has_valid_icrc(rdpcap(str(tmp_path / "wire.pcapng"), int(marked[0][0]))[-1])


def test_pfc_reaches_through_a_tree_and_an_fpga_and_the_recording_replays(nicasim, lab, tmp_path):
    nicasim.run(*lab(f"""{TREE}
        switching = {{buffer = "100kB", ecn = false}}
        incast = [{{to = "h3", size = "600kB"}}]"""), "--record", "--timeline")
    stats = read_stats(tmp_path)
    for switch in stats["switches"].values():
        assert switch["pauses_sent"] > 0 and not any(switch["drops"].values())
    mac = stats["hosts"]["h0"]["mac"]["to_net"]
    assert mac["pauses_received"] == stats["switches"]["left"]["ports"]["h0"]["pauses_sent"] > 0
    assert 0 < mac["peak_held_bytes"] < 64 * 1024, "the adapter has not been paused in turn"
    assert stats["traffic"]["bytes"] == 1_800_000
    nicasim("replay", tmp_path)

    queues = {queue["name"]: queue["bins"]
              for queue in json.loads((tmp_path / "timeline.json").read_text())["queues"]}
    peak = stats["switches"]["right"]["ports"]["h3"]["peak_queue_bytes"]
    assert max(bin[1] for bin in queues["right to h3 priority 0"]) == -(-peak // 64)


def test_the_timeline_shows_what_a_switch_drops(nicasim, lab, tmp_path):
    nicasim.run(*lab("""
        host = [{count = 4, fpga = "none"}]
        switching = {buffer = "100kB", pfc = false}
        incast = [{to = "h0", size = "100kB", ack_timeout = "50us"}]"""), "--timeline")
    (point,) = [point for point in json.loads((tmp_path / "timeline.json").read_text())["points"]
                if point["drop"]]
    assert (point["place"], point["name"]) == ("s0.ports.h0", "drops.buffer_full")
    assert sum(count for _, count in point["bins"]) == (
        read_stats(tmp_path)["switches"]["s0"]["drops"]["buffer_full"])
    nicasim("report", tmp_path)


def test_a_fault_meets_a_frame_once_on_its_way(nicasim, lab, tmp_path):
    rules = {"anywhere": "", "sender": "from = 'h1'", "receiver": "to = 'h3'",
             "both": "from = 'h2', to = 'h3'", "trunk": "from = 'spine', to = 'right'"}
    faults = ", ".join(f"{{name = '{name}', action = 'delay', delay = '1ns', opcode = 'write'"
                       f"{where and ', '}{where}}}" for name, where in rules.items())
    nicasim.run(*lab(f"""{TREE}
        fault = [{faults}]
        flow = [{{from = "h0", to = "h1", size = 4096}}, {{from = "h1", to = "h3", size = 8192}},
                {{from = "h2", to = "h3", size = 16384}}]"""), "--fpga", "none")
    stats = read_stats(tmp_path)
    links = [link for place in (*stats["hosts"].values(), *stats["switches"].values())
             for link in place["links"].values()]
    matched = {name: sum(link.get("faults", {}).get(name, {}).get("matched", 0) for link in links)
               for name in rules}
    assert matched == {"anywhere": 7, "sender": 2, "receiver": 6, "both": 4, "trunk": 2}


def test_a_run_without_commands_needs_no_namespaces_and_can_time_out(nicasim, lab, tmp_path):
    options = lab('flow = [{from = "h1", to = "h0", duration = "10s"}]')[:4]
    nicasim.command[:0] = ["unshare", "--user"]  # with no user mapped, it can make no further ones
    result = time_out(nicasim.run, *options, "--hosts", 300, "--fpga", "none",
                      once=lambda _: read_stats(tmp_path)["hosts"]["h0"]["hca"]["roce_received"])
    assert "flow1" in result.stderr


def test_a_topology_is_checked_after_the_options(nicasim, lab):
    result = nicasim.run(*lab(TREE), "--hosts", 5, "--on", "h0", "true", status=2)
    assert "h4 is unreachable" in result.stderr
