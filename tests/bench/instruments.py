"""Counts what recording costs a saturated FPGA, and what tracing costs while it is off.

The second needs a nicasim whose models cannot trace at all, which this builds beside the other.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from costs import LOADS, marginal_cost
from launcher import read_stats
from support import ROOT

RECORDING_GOAL, TRACING_GOAL = 0.10, 0.02


def build_untraced(folder):
    subprocess.run([ROOT / "scripts/build", "-DNICASIM_UNTRACED=ON", "nicasim"], check=True,
                   env={**os.environ, "NICASIM_BUILD": folder})
    return f"{folder}/bin/nicasim"


def main(nicasim):
    untraced = build_untraced(f"{Path(nicasim).parents[1]}-untraced")
    met = True
    print("frame bytes  output    instructions/cycle  tracing, off  recording  journal bytes/frame")
    for load in LOADS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            bare = marginal_cost(untraced, folder, load).per_cycle
            usual = marginal_cost(nicasim, folder, load).per_cycle
            recorded = marginal_cost(nicasim, folder, load, "--record").per_cycle
            frames = read_stats(folder)["to_host"]
            size = (folder / "recording/h0.journal").stat().st_size
        tracing, recording = usual / bare - 1, recorded / usual - 1
        met &= tracing < TRACING_GOAL and recording < RECORDING_GOAL
        print(f"{load.frame_bytes:11}  {'ring' if load.ring else 'datagram':8}  {usual:18,.0f}  "
              f"{tracing:+12.1%}  {recording:+9.1%}  {size / frames:19,.0f}", flush=True)
    if not met:
        sys.exit(f"the goals are {TRACING_GOAL:.0%} and {RECORDING_GOAL:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
