"""The pktgen ikernel: on NICA's captures, on frames made here, and from its example."""

import pytest
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether

from decoders import assert_checksums_valid, read_frames
from frames import inbound, normalised, outbound, padded
from launcher import python, read_stats
from support import ON_PATH, third_party_capture

PORT = 512


def with_ip_id(frame, number):
    packet = Ether(frame)
    packet[IP].id = number
    return bytes(packet)


@pytest.fixture(params=["nica", "generated"])
def template_and_others(request):
    if request.param == "nica":
        return [read_frames(third_party_capture(f"nica/{name}.pcap")) for name in ("0bad", "f00d")]
    return ([outbound(bytes(range(256)) * 2, port=PORT, vlan=5, id=77)],
            [outbound(b"f00d", id=n) for n in range(16)])


@pytest.mark.parametrize("ikernel", ["pktgen", "pktgen.model"])
def test_a_burst_beside_other_traffic(feed, template_and_others, ikernel):
    (template,), others = template_and_others
    result = feed(ikernel, "--port", PORT, "--set", "0x10=3", "--get", "0x11", "--get", "sent",
                  "--line-rate", host=[template, *others])
    burst = [frame for frame in result.to_net if len(frame) > 60]
    copies = [with_ip_id(template, number) for number in (3, 2, 1)]
    assert normalised(burst) == normalised([template, *copies])
    assert [frame for frame in result.to_net if len(frame) == 60] == padded(others)
    assert result.to_host == []
    assert result.registers == {"0x11": 0, "sent": 4}
    sent = result.stats["fpga"]["h2n"]["sent"]
    assert (sent["class0"]["frames"], sent["class7"]["frames"]) == (4, 16)


def test_copies_have_valid_checksums_and_inbound_packets_pass(feed):
    result = feed("pktgen", "--set", "burst_size=20", host=[outbound(b"odd")], net=[inbound()])
    assert len(result.to_net) == 21
    assert_checksums_valid(result.out / "to-net.pcap")
    assert result.to_host == padded([inbound()])


def test_the_example_sends_a_burst_to_a_socket(nicasim, tmp_path):
    receiver = python("""
import socket
receiver = socket.socket(type=socket.SOCK_DGRAM)
receiver.bind(("", 1111))
print("sizes", {len(receiver.recv(2000)) for _ in range(50)})""")
    result = nicasim.run("--out", tmp_path, "--on", "h1", receiver,
                         "--on", "h0", "nica-pktgen h1 --count 50 --size 100", env=ON_PATH)
    assert "sizes {100}" in result.stdout and "nica-pktgen: sent=50" in result.stdout
    assert read_stats(tmp_path)["hosts"]["h0"]["fpga"]["slots"]["pktgen"]["copies"] == 49
