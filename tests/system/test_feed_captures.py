"""`feed` reads what people really save, and explains what it cannot play."""

import gzip
import struct
import subprocess
import zlib

import pytest
from scapy.layers.inet import IP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import CookedLinux, CookedLinuxV2, Ether

from decoders import assert_checksums_valid, tshark
from frames import (ETHERNET, HOST_MAC, HOUR, MICROSECOND, PEER_MAC, RECORDING_STARTS, SECOND,
                    inbound, outbound, padded, pcap, spaced)
from support import require_tool

LINUX_COOKED, LINUX_COOKED_2, RAW_IP, BSD_LOOPBACK, WIFI = 113, 276, 101, 0, 105
DAY = 24 * HOUR
GAP = 250 * MICROSECOND
FRAMES = [inbound(bytes([n]) * 30, id=n) for n in range(4)]
RECORDS = spaced(FRAMES, GAP)
SENDER = bytes.fromhex(PEER_MAC.replace(":", "")) + bytes(2)

LINK_HEADERS = {
    LINUX_COOKED: bytes(CookedLinux(lladdrtype=1, lladdrlen=6, src=SENDER, proto=0x800)),
    LINUX_COOKED_2: bytes(CookedLinuxV2(lladdrtype=1, lladdrlen=6, src=SENDER, proto=0x800)),
    RAW_IP: b"",
    BSD_LOOPBACK: struct.pack("<I", 2),
}


def relinked(records, link_type):
    return pcap([(time, LINK_HEADERS[link_type] + frame[14:]) for time, frame in records],
                link_type)


def pcapng(records, order="<", ticks_per_second=10**6, interface_options=()):
    """Wireshark's tools write only this machine's byte order, and only some resolutions."""
    def words(data):
        return data + bytes(-len(data) % 4)

    def block(kind, body):
        length = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + length + body + length

    options = b"".join(struct.pack(order + "HH", code, len(value)) + words(value)
                       for code, value in interface_options)
    blocks = [block(0x0a0d0d0a, struct.pack(order + "IHHq", 0x1a2b3c4d, 1, 0, -1)),
              block(1, struct.pack(order + "HHI", ETHERNET, 0, 0) + options)]
    for time, frame in records:
        ticks = divmod(time * ticks_per_second // SECOND, 2**32)
        header = struct.pack(order + "5I", 0, *ticks, len(frame), len(frame))
        blocks.append(block(6, header + words(frame)))
    return b"".join(blocks)


def wireshark_tool(name, *arguments):
    subprocess.run([require_tool(name), *arguments], check=True)


def gaps(times):
    return [later - earlier for earlier, later in zip(times, times[1:])]


def within_a_cycle(nanoseconds):
    return pytest.approx(nanoseconds, abs=5, rel=0)


def assert_played_faithfully(result):
    assert result.to_host == FRAMES
    assert gaps(result.times()) == within_a_cycle([GAP] * 3)
    assert len(result.stderr.splitlines()) == 1, "only the summary"


@pytest.fixture
def bypass(feed):
    """Plays a capture past the ikernel, so that frames come out as they were read."""
    return lambda capture, *options, **more: feed("passthrough", "--port", 9, *options,
                                                  net=capture, **more)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nanoseconds", [False, True])
def test_pcap(bypass, order, nanoseconds):
    assert_played_faithfully(bypass(pcap(RECORDS, order=order, nanoseconds=nanoseconds)))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("resolution, ticks", [(None, 10**6), (9, 10**9), (0x80 | 30, 2**30)])
def test_pcapng(feed, bypass, order, resolution, ticks):
    options = [(9, bytes([resolution]))] if resolution else []
    capture = feed.save(pcapng(RECORDS, order, ticks, options))
    their_gaps = [float(gap) * SECOND for gap, in tshark(capture, "frame.time_delta")]
    assert their_gaps[1:] == within_a_cycle([GAP] * 3)
    assert_played_faithfully(bypass(capture))


@pytest.mark.parametrize("file_format", ["pcapng", "pcap", "nsecpcap", "modpcap"])
def test_what_wireshark_writes(feed, bypass, file_format):
    converted = feed.new_path("converted")
    wireshark_tool("editcap", "-F", file_format, feed.save(pcap(RECORDS)), converted)
    assert_played_faithfully(bypass(converted))


@pytest.mark.parametrize("link_type", LINK_HEADERS)
def test_cooked_and_bare_ip_captures(bypass, link_type):
    assert_played_faithfully(bypass(relinked(RECORDS, link_type)))


def test_pcapng_whose_interfaces_differ(feed, bypass):
    parts = [pcap(RECORDS[0:1], snap_length=65535), relinked(RECORDS[1:2], LINUX_COOKED_2),
             pcap(RECORDS[2:], nanoseconds=False)]
    merged = feed.new_path("merged")
    wireshark_tool("mergecap", "-F", "pcapng", "-w", merged, *map(feed.save, parts))
    assert_played_faithfully(bypass(merged))


def test_pcapng_files_joined_with_cat(bypass):
    second = pcapng(RECORDS[2:], ">", 10**9, [(9, b"\x09")])
    assert_played_faithfully(bypass(pcapng(RECORDS[:2]) + second))


@pytest.mark.parametrize("writer", [pcap, pcapng])
def test_gzipped_and_piped(bypass, writer):
    assert_played_faithfully(bypass(gzip.compress(writer(RECORDS))))
    assert_played_faithfully(bypass(None, "--net-in", "/dev/stdin", stdin=writer(RECORDS)))


def test_the_fcs_is_removed(bypass):
    right = [(time, frame + struct.pack("<I", zlib.crc32(frame))) for time, frame in RECORDS]
    wrong = [(time, frame + b"FCS!") for time, frame in RECORDS]
    two_words_of_fcs = 0x24000000
    for capture in (pcap(right), pcap(wrong, ETHERNET | two_words_of_fcs),
                    pcapng(wrong, interface_options=[(13, bytes([32]))])):
        result = bypass(capture)
        assert_played_faithfully(result)
        assert result.stats["net_in"]["fcs_removed"] == 4


def test_hours_of_silence_are_kept_and_cost_nothing(feed):
    brief = feed("passthrough", net=pcap(RECORDS))
    long = feed("passthrough", net=pcap(spaced(FRAMES, 5 * HOUR)))
    assert gaps(long.times()) == within_a_cycle([5 * HOUR] * 3)
    assert long.stats["cycles"] > 15 * 3600 * 312_500_000
    assert long.stats["cycles_evaluated"] == pytest.approx(brief.stats["cycles_evaluated"], rel=0.1)


def test_captures_years_apart_are_drawn_together(feed):
    later = spaced([outbound()], start=RECORDING_STARTS + 20 * 365 * DAY)
    result = feed("passthrough", net=pcap(RECORDS), host=pcap(later))
    assert result.times("to-net.pcap")[0] - result.times()[-1] == pytest.approx(SECOND, abs=100)
    assert "shortened 1 of the gaps" in result.stderr and "--host-first" in result.stderr


def test_a_capture_longer_than_simulated_time_loses_nothing(bypass):
    result = bypass(pcap(spaced(FRAMES * 50, 23 * HOUR)))
    assert result.to_host == FRAMES * 50
    assert min(gaps(result.times())) > 0
    assert "shortened" in result.stderr


@pytest.mark.parametrize("step_back, next_gap", [(100 * MICROSECOND, GAP - 100 * MICROSECOND),
                                                 (HOUR, GAP)])
def test_timestamps_that_go_backwards_keep_the_files_order(bypass, step_back, next_gap):
    times = [0, GAP, GAP - step_back, 2 * GAP - step_back]
    result = bypass(pcap(zip((RECORDING_STARTS + time for time in times), FRAMES)))
    assert result.to_host == FRAMES
    first, second, third = result.times()[1:]
    assert second - first < 20
    assert third - first == within_a_cycle(next_gap)
    assert "1 of 4 frames go backwards" in result.stderr and "reordercap" in result.stderr


def with_offloaded_checksums(frame):
    packet = Ether(frame)
    packet[UDP].chksum = 0x1234
    return bytes(packet)


@pytest.mark.parametrize("side", ["host", "net"])
def test_offloaded_checksums_are_explained_and_mended(feed, side):
    capture = feed.save([inbound(chksum=0), with_offloaded_checksums(inbound(b"odd")),
                         with_offloaded_checksums(inbound(vlan=7, chksum=0)), inbound()])
    path, output = ("h2n", "to-net.pcap") if side == "host" else ("n2h", "to-host.pcap")

    as_recorded = feed("passthrough", **{side: capture})
    assert as_recorded.stats["fpga"][path]["steered"] == 1
    for words in (str(capture), "(2 IP, 1 UDP)", "offload", "--fix-checksums"):
        assert words in as_recorded.stderr

    mended = feed("passthrough", "--fix-checksums", **{side: capture})
    assert mended.stats["fpga"][path]["steered"] == 4
    assert mended.stats[f"{side}_in"]["checksums_fixed"] == 3
    assert "offload" not in mended.stderr
    assert_checksums_valid(mended.out / output)


def test_mending_covers_frames_that_bypass_and_spoils_none(bypass):
    link = Ether(src=PEER_MAC, dst=HOST_MAC)
    ipv6 = bytes(link / IPv6(src="2001:db8::2", dst="2001:db8::1") / UDP(sport=5, dport=6) / b"six")
    mendable = [ipv6, inbound(options=[IPOption_NOP()] * 4), inbound(b"padded").ljust(60, b"\xee")]
    untouchable = [bytes(link / IP(src="192.0.2.2", dst="192.0.2.1") / UDP(chksum=0)),
                   with_offloaded_checksums(inbound(flags="MF")),
                   with_offloaded_checksums(inbound(bytes(100)))[:80], inbound()[:20]]
    result = bypass([*map(with_offloaded_checksums, mendable), *untouchable], "--fix-checksums")
    assert result.to_host == padded(mendable + untouchable)


@pytest.mark.parametrize("capture, counter, cause, cure", [
    (pcap(spaced([FRAMES[0], inbound(bytes(500)), FRAMES[1]]), snap_length=96),
     "cut_by_snap_length", "snap length (frame 2 keeps 96 of 542 bytes)", "tcpdump -s 0"),
    (pcap(spaced([FRAMES[0], inbound(bytes(8977)), FRAMES[1]])),
     "oversized", "9018 bytes (frame 2 has 9019 bytes)", "ethtool -K"),
    (pcap(spaced([FRAMES[0], bytes(13), FRAMES[1]])),
     "runt", "shorter than an Ethernet header (frame 2 has 13 bytes)", "greater 14"),
], ids=["snapped", "oversized", "runt"])
def test_unplayable_frames_are_skipped_and_explained(bypass, capture, counter, cause, cure):
    result = bypass(capture)
    assert result.to_host == FRAMES[:2]
    assert result.stats["net_in"]["skipped"][counter] == 1
    assert "skipped 1 of 3 frames" in result.stderr
    assert cause in result.stderr and cure in result.stderr


def test_a_capture_with_nothing_to_play_is_a_failure(bypass):
    result = bypass(pcap(RECORDS, WIFI), status=1)
    assert "802.11" in result.stderr and "Ethernet interface" in result.stderr


def test_an_empty_capture_is_not(bypass):
    assert bypass(pcap([])).to_host == []


@pytest.mark.parametrize("writer", [pcap, pcapng])
@pytest.mark.parametrize("missing", [1, len(FRAMES[-1]) + 10])
def test_a_truncated_file_is_played_up_to_the_cut(bypass, writer, missing):
    result = bypass(writer(RECORDS)[:-missing])
    assert result.to_host == FRAMES[:3]
    assert "truncated after frame 3" in result.stderr and "copy it again" in result.stderr


@pytest.mark.parametrize("writer", [pcap, pcapng])
def test_a_damaged_file_is_played_up_to_the_damage_and_fails(bypass, writer):
    result = bypass(writer(RECORDS) + b"\xff" * 100, status=1)
    assert result.to_host == FRAMES
    assert "damaged after frame 4" in result.stderr


@pytest.mark.parametrize("content", [b"", b"some text that is long enough to be a header\n",
                                     b"\nsome text after an empty line\n", pcap([])[:10]])
def test_other_files_are_refused(bypass, content):
    result = bypass(content, status=1)
    assert "is not a pcap or pcapng capture" in result.stderr
    assert not result.out.exists()


def test_unreadable_paths_are_refused(bypass, tmp_path):
    assert "absent.pcap: No such file" in bypass(tmp_path / "absent.pcap", status=1).stderr
    assert f"{tmp_path}: Is a directory" in bypass(tmp_path, status=1).stderr
