"""The ikernels give NICA's results: on NICA's own captures, and on frames made here."""

import random
import struct

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6
from scapy.layers.l2 import ARP, Ether

from decoders import assert_checksums_valid, read_frames, ring_message, tshark
from frames import (HOST_IP, HOST_MAC, HOST_PORT, PEER_IP, PEER_MAC, ROCE_PORT, inbound,
                    measurement, normalised, outbound, padded, swapped)
from support import third_party_capture

UC_SEND_ONLY = 0x24
LINK = Ether(src=PEER_MAC, dst=HOST_MAC)


def nica_capture(name):
    return third_party_capture(f"nica/{name}")


def sockperf(number, flags):
    return struct.pack(">QHI", number, flags, 14)


def noise(size):
    return random.Random(size).randbytes(size)


def tcp_segment(number):
    return bytes(LINK / IP(src=PEER_IP, dst=HOST_IP) / TCP(dport=HOST_PORT, seq=number))


@pytest.fixture(params=["nica", "generated"])
def hundred_datagrams(request):
    """46-byte frames to two ports."""
    if request.param == "nica":
        return read_frames(nica_capture("input.pcap"))
    return [inbound(noise(n + 4)[:4], port=2989 if n % 4 == 0 else 47824, id=n, flags="DF")
            for n in range(100)]


@pytest.fixture(params=["nica", "generated"])
def not_ipv4(request):
    if request.param == "nica":
        return read_frames(nica_capture("passthrough.pcap"))
    ping = LINK / IPv6(src="2001:db8::1", dst="2001:db8::2") / ICMPv6EchoRequest()
    arp = LINK / ARP(hwsrc=HOST_MAC, psrc=HOST_IP, pdst=PEER_IP)
    return [bytes(packet) for packet in [ping, arp, ping, ping] * 2]


@pytest.fixture(params=["nica", "generated"])
def sockperf_exchange(request):
    """Pings to port 11111, of which every fourth asks for an answer, and those answers."""
    if request.param == "nica":
        return read_frames(nica_capture("ping.pcap")), read_frames(nica_capture("pong.pcap"))
    pings = [inbound(sockperf(n, 1 if n % 4 else 3), port=11111, id=n) for n in range(1, 20)]
    return pings, [outbound(sockperf(n, 2), port=11111, id=n) for n in (4, 8, 12, 16)]


def test_passthrough_forwards_every_datagram(feed, hundred_datagrams):
    result = feed("passthrough", net=hundred_datagrams)
    assert normalised(result.to_host) == normalised(hundred_datagrams)
    assert result.to_net == []
    assert result.stats["fpga"]["n2h"]["steered"] == 100
    assert_checksums_valid(result.out / "to-host.pcap")


def test_the_highest_threshold_passes_nothing(feed, hundred_datagrams):
    result = feed("threshold", "--set", "threshold=0xffffffff", "--get", "count", "--get", "0x28",
                  net=hundred_datagrams)
    assert result.to_host == result.to_net == []
    assert result.stats["fpga"]["n2h"]["steered"] == 100
    assert result.registers == {"count": 100, "0x28": 100}


def test_threshold_zero_sends_every_value_to_the_ring(feed, hundred_datagrams):
    result = feed("threshold", "--ring", "--credits", 100, net=hundred_datagrams)
    assert [len(frame) for frame in result.to_host] == [62] * 100
    assert result.to_net == []
    for psn, (frame, cause) in enumerate(zip(result.to_host, hundred_datagrams)):
        packet = Ether(frame)
        assert (packet.src, packet.dst) == ("00:00:00:00:00:01", HOST_MAC)
        assert (packet[IP].src, packet[IP].dst) == ("10.0.0.1", HOST_IP)
        assert packet[IP].id == Ether(cause)[IP].id
        header = packet[BTH]
        assert (header.opcode, header.pkey, header.dqpn) == (UC_SEND_ONLY, 0xffff, 1)
        assert (header.psn, ring_message(frame)) == (psn, bytes(4))
    assert_checksums_valid(result.out / "to-host.pcap")


def test_other_protocols_bypass_unchanged(feed, not_ipv4):
    result = feed("passthrough", host=not_ipv4)
    assert result.to_net == padded(not_ipv4)
    assert result.to_host == []
    counters = result.stats["fpga"]["h2n"]
    assert counters["received"]["not_ipv4"] == counters["bypass"]["not_ipv4"] == 8


def test_echo_answers_its_port_and_leaves_the_rest_to_the_host(feed):
    requests = [inbound(noise(size), port=49105, id=n) for n, size in enumerate([1, 1458] * 5)]
    others = [tcp_segment(n) for n in range(15)] + [inbound(noise(n)) for n in range(14)]
    mixed = requests + others
    random.Random(1).shuffle(mixed)
    result = feed("echo", "--port", 49105, net=mixed)
    assert normalised(result.to_net) == normalised(swapped(f) for f in mixed if f in requests)
    assert result.to_host == padded(f for f in mixed if f in others)
    assert_checksums_valid(result.out / "to-net.pcap")


def test_echo_answers_sockperf_only_when_asked(feed, sockperf_exchange):
    pings, pongs = sockperf_exchange
    result = feed("echo", "--port", 11111, "--set", "0=1", net=pings)
    assert normalised(result.to_net) == normalised(pongs)
    assert result.to_host == []
    assert_checksums_valid(result.out / "to-net.pcap")


@pytest.mark.parametrize("vlan", [None, 100])
def test_datagrams_of_any_length_leave_with_valid_checksums(feed, vlan):
    sizes = [*range(200), 264, 521, 1458, 1472, 4000, 8971, 8972]
    arriving = [inbound(noise(size), vlan=vlan, id=size) for size in sizes]
    leaving = [swapped(frame) for frame in arriving]
    result = feed("passthrough", net=arriving, host=leaving)
    assert normalised(result.to_host) == normalised(arriving)
    assert normalised(result.to_net) == normalised(leaving)
    for path in ("n2h", "h2n"):
        assert result.stats["fpga"][path]["steered"] == len(sizes)
    assert_checksums_valid(result.out / "to-host.pcap")
    assert_checksums_valid(result.out / "to-net.pcap")


def test_a_udp_checksum_that_comes_to_zero_is_sent_as_all_ones(feed):
    complement = struct.pack(">H", Ether(inbound(bytes(2)))[UDP].chksum)
    result = feed("echo", net=[inbound(complement)])
    assert [Ether(frame)[UDP].chksum for frame in result.to_net] == [0xffff]


@pytest.mark.parametrize("vlan", [None, 100])
def test_ring_messages_of_every_length_have_a_valid_icrc(feed, vlan):
    messages = [noise(size) for size in range(1025)]
    datagrams = [inbound(payload, vlan=vlan, id=len(payload)) for payload in messages]
    result = feed("passthrough", "--ring", net=datagrams + [inbound(noise(1025), vlan=vlan)])
    assert [ring_message(frame) for frame in result.to_host] == messages
    assert result.stats["fpga"]["slots"]["passthrough"]["n2h"]["drops"]["too_long"] == 1
    capture = result.out / "to-host.pcap"
    assert_checksums_valid(capture)
    assert tshark(capture, "infiniband.bth.opcode", "infiniband.bth.psn",
                  "infiniband.bth.padcnt") == [
        (str(UC_SEND_ONLY), str(size), str(-size % 4)) for size in range(1025)]


def test_threshold_filters_and_keeps_statistics(feed):
    threshold = 2**31
    values = [threshold - 1, threshold, *random.Random(2).choices(range(2**32), k=200)]
    datagrams = [inbound(measurement(value, size=18 + n)) for n, value in enumerate(values)]
    wanted = ["min", "max", "count", "sum_low", "sum_high", "dropped"]
    result = feed("threshold", f"--set=threshold={threshold}", *(f"--get={r}" for r in wanted),
                  net=datagrams)
    passing = [frame for frame, value in zip(datagrams, values) if value >= threshold]
    assert normalised(result.to_host) == normalised(passing)
    assert result.registers == {
        "min": min(values), "max": max(values), "count": len(values),
        "sum_low": sum(values) % 2**32, "sum_high": sum(values) >> 32,
        "dropped": len(values) - len(passing)}


def test_only_whole_well_formed_datagrams_reach_an_ikernel(feed):
    bypassing = {
        "ip_options": inbound(options=[IPOption_NOP()] * 4),
        "fragment": inbound(flags="MF"),
        "not_udp": tcp_segment(0),
        "bad_length": inbound(len=500),
        "roce": inbound(bytes(16), port=ROCE_PORT),
        "bad_ip_checksum": inbound(chksum=1),
        "bad_udp_checksum": inbound(b"data")[:-1] + b"!",
    }
    result = feed("echo", net=list(bypassing.values()))
    assert result.to_host == padded(bypassing.values())
    assert result.to_net == []
    reasons = result.stats["fpga"]["n2h"]["bypass"]
    assert {name: n for name, n in reasons.items() if n} == dict.fromkeys(bypassing, 1)
