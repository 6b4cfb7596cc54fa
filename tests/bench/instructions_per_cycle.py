"""Counts the instructions that `nicasim feed` spends on a clock cycle of a saturated FPGA.

Each load runs twice under cachegrind, one run longer than the other. The difference between them
leaves out start-up, the setting of registers and the final report.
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


def measure(nicasim, folder, load, passes, *options):
    counts = folder / "cachegrind.out"
    run = subprocess.run(
        ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}",
         nicasim, "feed", "--ikernel", "threshold", "--net-in", folder / "in.pcap", "--line-rate",
         "--repeat", str(passes), "--out", folder, *(["--ring"] if load.ring else []), *options],
        capture_output=True, text=True)
    if run.returncode != 0:
        sys.exit(run.stderr)
    stats = json.loads((folder / "stats.json").read_text())
    if stats["to_host"] != passes * FRAMES_PER_PASS:
        sys.exit(f"{load}: the FPGA dropped frames, so this was not a full load\n{run.stderr}")
    instructions = int(re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[1])
    return Cost(instructions, stats["cycles_evaluated"], stats["to_host"])


def main(nicasim):
    print("frame bytes  output    instructions/cycle  instructions/frame")
    for load in LOADS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_capture(folder / "in.pcap", load.frame_bytes)
            short, long = (measure(nicasim, folder, load, n * load.passes) for n in (1, 3))
        instructions = long.instructions - short.instructions
        print(f"{load.frame_bytes:11}  {'ring' if load.ring else 'datagram':8}  "
              f"{instructions / (long.cycles - short.cycles):18,.0f}  "
              f"{instructions / (long.frames - short.frames):18,.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
