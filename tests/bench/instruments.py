"""Counts what recording costs a saturated FPGA, and what tracing costs while it is off.

The second needs a nicasim whose models cannot trace at all, which this builds beside the other.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from instructions_per_cycle import LOADS, measure, write_capture

ROOT = Path(__file__).resolve().parents[2]
RECORDING_GOAL, TRACING_GOAL = 0.10, 0.02


def build_untraced(folder):
    subprocess.run([ROOT / "scripts/build", "-DNICASIM_UNTRACED=ON", "nicasim"], check=True,
                   env={**os.environ, "NICASIM_BUILD": folder})
    return f"{folder}/bin/nicasim"


def per_cycle(nicasim, folder, load, *options):
    short, long = (measure(nicasim, folder, load, n * load.passes, *options) for n in (1, 3))
    return (long.instructions - short.instructions) / (long.cycles - short.cycles), long


def main(nicasim):
    untraced = build_untraced(f"{Path(nicasim).parents[1]}-untraced")
    met = True
    print("frame bytes  output    instructions/cycle  tracing, off  recording  journal bytes/frame")
    for load in LOADS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_capture(folder / "in.pcap", load.frame_bytes)
            bare, _ = per_cycle(untraced, folder, load)
            usual, _ = per_cycle(nicasim, folder, load)
            recorded, run = per_cycle(nicasim, folder, load, "--record")
            size = (folder / "recording/h0.journal").stat().st_size
        tracing, recording = usual / bare - 1, recorded / usual - 1
        met &= tracing < TRACING_GOAL and recording < RECORDING_GOAL
        print(f"{load.frame_bytes:11}  {'ring' if load.ring else 'datagram':8}  {usual:18,.0f}  "
              f"{tracing:+12.1%}  {recording:+9.1%}  {size / run.frames:19,.0f}", flush=True)
    if not met:
        sys.exit(f"the goals are {TRACING_GOAL:.0%} and {RECORDING_GOAL:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
