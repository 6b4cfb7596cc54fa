"""Counts the instructions that `nicasim feed` spends on a clock cycle of a saturated FPGA.

Each load runs twice under cachegrind, one run longer than the other. The difference between them
leaves out start-up, the setting of registers and the final report. A figure fails when it is a
tenth above the one in docs/speed.md.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

from goals import Goals

MANUAL = Path(__file__).resolve().parents[2] / "docs/speed.md"
GOAL = 10_000
ALLOWED_RISE = 1.1
FRAMES_PER_PASS = 50
HEADER_BYTES = 42
FCS_BYTES = 4


@dataclass
class Load:
    frame_bytes: int  # on the wire, with the FCS
    ring: bool
    passes: int  # of the shorter run


@dataclass
class Cost:
    instructions: int
    cycles: int
    frames: int


# A ring message takes 66 bytes, so the link could not carry one for each smaller frame.
LOADS = [Load(64, False, 200), Load(1500, False, 20), Load(66, True, 200), Load(1500, True, 20)]


def write_capture(path, frame_bytes):
    chance = random.Random(1)
    headers = (Ether(src="02:00:00:00:00:02", dst="02:00:00:00:00:01")
               / IP(src="192.0.2.2", dst="192.0.2.1") / UDP(sport=40000, dport=1111))
    size = frame_bytes - HEADER_BYTES - FCS_BYTES
    wrpcap(str(path), [headers / chance.randbytes(size) for _ in range(FRAMES_PER_PASS)])


def count_instructions(command, folder):
    counts = folder / "cachegrind.out"
    run = subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no",
                          f"--cachegrind-out-file={counts}", *map(str, command)],
                         capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(run.stderr)
    return int(re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[1])


def feed(nicasim, folder, load, passes):
    return [nicasim, "feed", "--ikernel", "threshold", "--net-in", folder / "in.pcap",
            "--line-rate", "--repeat", passes, "--out", folder, *(["--ring"] if load.ring else [])]


def measure(nicasim, folder, load, passes, *options):
    instructions = count_instructions([*feed(nicasim, folder, load, passes), *options], folder)
    stats = json.loads((folder / "stats.json").read_text())
    if stats["to_host"] != passes * FRAMES_PER_PASS:
        sys.exit(f"{load}: the FPGA dropped frames, so this was not a full load")
    return Cost(instructions, stats["cycles_evaluated"], stats["to_host"])


def documented(load):
    output = "a ring message" if load.ring else "a datagram"
    row = re.search(rf"\| {load.frame_bytes} bytes \| {output} \| ([\d,]+) \|", MANUAL.read_text())
    return int(row[1].replace(",", ""))


def main(nicasim):
    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        folder = Path(name)
        for load in LOADS:
            write_capture(folder / "in.pcap", load.frame_bytes)
            short, long = (measure(nicasim, folder, load, n * load.passes) for n in (1, 3))
            instructions = long.instructions - short.instructions
            goals.at_most(
                f"instructions per cycle, {load.frame_bytes} bytes{' to a ring' * load.ring}",
                instructions / (long.cycles - short.cycles),
                min(GOAL, round(ALLOWED_RISE * documented(load))),
                f"{instructions / (long.frames - short.frames):,.0f} per frame")


if __name__ == "__main__":
    main(*sys.argv[1:])
