"""Reads captures and frames with tshark and Scapy, which we did not write."""

import subprocess
from contextlib import closing

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Padding
from scapy.utils import RawPcapReader

from frames import ROCE_PORT
from launcher import PATIENCE
from support import require_tool

VERIFY_CHECKSUMS = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")]


def tshark(path, *fields, where="frame", options=()):
    """A row of fields for each frame that the display filter picks."""
    command = [require_tool("tshark"), "-n", "-r", path, *VERIFY_CHECKSUMS, *options, "-Y", where,
               "-Tfields", *(f"-e{field}" for field in fields)]
    output = subprocess.check_output(command, text=True, timeout=PATIENCE)
    return [tuple(line.split("\t")) for line in output.splitlines()]


def captured(directory, link, condition, *fields):
    """Likewise, on one link of a run's capture."""
    return tshark(directory / "wire.pcapng", *fields,
                  where=f'frame.interface_name == "{link}" && ({condition})')


def has_valid_icrc(packet):
    rebuilt = Ether(bytes(packet))
    rebuilt[BTH].icrc = None
    return bytes(rebuilt) == bytes(packet)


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
