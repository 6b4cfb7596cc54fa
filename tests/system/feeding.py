"""Runs `nicasim feed`, and builds and judges frames with tools that we did not write."""

import struct
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Padding
from scapy.utils import RawPcapReader

from decoders import tshark
from launcher import PATIENCE, read_stats
from support import program

HOST_MAC, PEER_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
HOST_IP, PEER_IP = "192.0.2.1", "192.0.2.2"
HOST_PORT, PEER_PORT = 1111, 40000
ROCE_PORT = 4791
ETHERNET = 1
MICROSECOND, SECOND = 10**3, 10**9
HOUR = 3600 * SECOND
RECORDING_STARTS = 1_700_000_000 * SECOND


def inbound(payload=b"data", port=HOST_PORT, vlan=None, **ip_fields):
    """A datagram from the network to the host."""
    link = Ether(src=PEER_MAC, dst=HOST_MAC)
    if vlan is not None:
        link /= Dot1Q(vlan=vlan)
    ip = IP(src=PEER_IP, dst=HOST_IP, **ip_fields)
    return bytes(link / ip / UDP(sport=PEER_PORT, dport=port) / payload)


def swapped(frame):
    packet = Ether(frame)
    packet.src, packet.dst = packet.dst, packet.src
    packet[IP].src, packet[IP].dst = packet[IP].dst, packet[IP].src
    packet[UDP].sport, packet[UDP].dport = packet[UDP].dport, packet[UDP].sport
    return bytes(packet)


def outbound(*args, **kwargs):
    return swapped(inbound(*args, **kwargs))


def measurement(value, size=18):
    """A payload as the threshold ikernel reads it."""
    return (bytes(14) + struct.pack(">I", value)).ljust(size, b"\xa5")


def padded(frames):
    return [frame.ljust(60, b"\0") for frame in frames]


def normalised(frames):
    """Padded, and without the fields that NICA zeroes: both checksums and the IP flags."""
    def normalise(frame):
        ip = 18 if frame[12:14] == b"\x81\x00" else 14
        masked = bytearray(frame)
        for field in (ip + 6, ip + 10, ip + 26):
            masked[field:field + 2] = bytes(2)
        return bytes(masked)
    return padded(map(normalise, frames))


def spaced(frames, gap=MICROSECOND, start=RECORDING_STARTS):
    """Gives frames timestamps, in nanoseconds."""
    return [(start + index * gap, frame) for index, frame in enumerate(frames)]


def pcap(records, link_type=ETHERNET, order="<", nanoseconds=True, snap_length=262144):
    """The bytes of a classic pcap file of (timestamp, frame) records."""
    magic, tick = (0xa1b23c4d, 1) if nanoseconds else (0xa1b2c3d4, MICROSECOND)
    parts = [struct.pack(order + "IHHQII", magic, 2, 4, 0, snap_length, link_type)]
    for timestamp, frame in records:
        kept = frame[:snap_length]
        seconds, rest = divmod(timestamp, SECOND)
        parts += [struct.pack(order + "IIII", seconds, rest // tick, len(kept), len(frame)), kept]
    return b"".join(parts)


def read_frames(path):
    with closing(RawPcapReader(str(path))) as reader:
        return [frame for frame, _ in reader]


def unpadded(frame):
    """Scapy would count Ethernet's padding as part of a RoCE payload."""
    packet = Ether(frame)
    return frame[:len(frame) - len(packet[Padding])] if Padding in packet else frame


def assert_checksums_valid(path):
    """Scapy rebuilds each frame's checksums and ICRC to the same bytes, and tshark agrees."""
    good, absent = "1", "3"
    frames = [unpadded(frame) for frame in read_frames(path)]
    verdicts = tshark(path, "ip.checksum.status", "udp.checksum.status")
    assert frames
    for frame, verdict in zip(frames, verdicts, strict=True):
        packet = Ether(frame)
        is_roce = packet[UDP].dport == ROCE_PORT
        assert verdict == (good, absent if is_roce else good), frame.hex()
        del packet[IP].chksum
        if is_roce:
            del packet[BTH].icrc
        else:
            del packet[UDP].chksum
        assert bytes(packet) == frame


def ring_message(frame):
    header = Ether(unpadded(frame))[BTH]
    body = bytes(header.payload)
    return body[:len(body) - header.padcount]


@dataclass
class Result:
    out: Path
    status: int
    stdout: str
    stderr: str

    @property
    def stats(self):
        return read_stats(self.out)

    @property
    def to_host(self):
        return read_frames(self.out / "to-host.pcap")

    @property
    def to_net(self):
        return read_frames(self.out / "to-net.pcap")

    @property
    def registers(self):
        pairs = (line.split("=") for line in self.stdout.splitlines())
        return {name: int(value, 0) for name, value in pairs}

    def times(self, name="to-host.pcap"):
        """In nanoseconds."""
        with closing(RawPcapReader(str(self.out / name))) as reader:
            return [about.sec * SECOND + about.usec for _, about in reader]


class Feed:
    """An input is a path, the bytes of a file, or a list of frames a microsecond apart."""

    def __init__(self, folder):
        self.folder = folder
        self.files = 0

    def new_path(self, stem):
        self.files += 1
        return self.folder / f"{stem}-{self.files}"

    def save(self, capture):
        if isinstance(capture, Path):
            return capture
        path = self.new_path("capture")
        path.write_bytes(capture if isinstance(capture, bytes) else pcap(spaced(capture)))
        return path

    def command(self, ikernel, *options, out, host=None, net=None):
        words = [program("nicasim"), "feed", "--ikernel", ikernel, "--out", out, *options]
        for option, capture in (("--host-in", host), ("--net-in", net)):
            if capture is not None:
                words += [option, self.save(capture)]
        return [str(word) for word in words]

    def __call__(self, ikernel, *options, status=0, out=None, stdin=b"", **inputs):
        out = out or self.new_path("out")
        done = subprocess.run(self.command(ikernel, *options, out=out, **inputs), input=stdin,
                              capture_output=True, timeout=PATIENCE)
        result = Result(out, done.returncode, done.stdout.decode(), done.stderr.decode())
        assert result.status == status, result.stderr
        return result
