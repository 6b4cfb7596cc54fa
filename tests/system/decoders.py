"""Reads captures and frames with tshark and Scapy, which we did not write."""

import subprocess

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether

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
