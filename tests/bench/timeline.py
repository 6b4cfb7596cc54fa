"""What --timeline costs: instructions for each frame, and memory and disk as a run grows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from instructions_per_cycle import FRAMES_PER_PASS, LOADS, Load, measure, write_capture

SMALLEST = LOADS[0]
# Long enough that both runs keep as many packets as they ever will.
STEADY = Load(SMALLEST.frame_bytes, ring=False, passes=400)
GROWTH_ALLOWED = 1.25


def per_frame(nicasim, folder, *options):
    short, long = (measure(nicasim, folder, STEADY, n * STEADY.passes, *options) for n in (1, 3))
    return (long.instructions - short.instructions) / (long.frames - short.frames)


def peak_megabytes(nicasim, folder, frames, *options):
    """A child of this process would inherit its peak, so GNU time starts the run."""
    subprocess.run(
        ["/usr/bin/time", "-f%M", "-o", folder / "peak", nicasim, "feed", "--ikernel", "threshold",
         "--net-in", folder / "in.pcap", "--line-rate", "--repeat", str(frames // FRAMES_PER_PASS),
         "--out", folder, *options], check=True, capture_output=True)
    return int((folder / "peak").read_text()) * 1024 / 1e6


def main(nicasim):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_capture(folder / "in.pcap", SMALLEST.frame_bytes)
        plain, followed = per_frame(nicasim, folder), per_frame(nicasim, folder, "--timeline")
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
