"""What --timeline costs: instructions for each frame, and memory and disk as a run grows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from costs import FRAMES_PER_PASS, LOADS, Load, feed, marginal_cost, usage_of

SMALLEST = LOADS[0]
# Long enough that both runs keep as many packets as they ever will.
STEADY = Load(SMALLEST.frame_bytes, ring=False, passes=400)
GROWTH_ALLOWED = 1.25


def peak_megabytes(nicasim, folder, frames, *options):
    command = feed(nicasim, folder, SMALLEST, frames // FRAMES_PER_PASS)
    return usage_of([*command, *options]).kilobytes * 1024 / 1e6


def main(nicasim):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = marginal_cost(nicasim, folder, STEADY).per_frame
        followed = marginal_cost(nicasim, folder, STEADY, "--timeline").per_frame
        print(f"instructions for a {SMALLEST.frame_bytes}-byte frame: {plain:,.0f}, and with "
              f"--timeline {followed / plain - 1:+.0%}")

        print("   frames  MB of memory  with --timeline  MB of page")
        sizes = []
        for frames in (100_000, 1_000_000):
            before = peak_megabytes(nicasim, folder, frames)
            memory = peak_megabytes(nicasim, folder, frames, "--timeline")
            subprocess.run([nicasim, "report", folder], check=True, capture_output=True)
            sizes.append((memory, os.path.getsize(folder / "report.html") / 1e6))
            print(f"{frames:9,}  {before:12.1f}  {memory:15.1f}  {sizes[-1][1]:10.2f}", flush=True)
    if any(long > GROWTH_ALLOWED * short for short, long in zip(*sizes)):
        sys.exit("the timeline grows with the run")


if __name__ == "__main__":
    main(*sys.argv[1:])
