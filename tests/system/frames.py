"""Builds frames with Scapy, and capture files of them."""

import struct

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether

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
