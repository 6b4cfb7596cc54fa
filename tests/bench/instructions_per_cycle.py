"""Counts the instructions that `nicasim feed` spends on a clock cycle of a saturated FPGA.

A figure fails when it is a tenth above the one in docs/speed.md.
"""

import re
import sys
import tempfile
from pathlib import Path

from costs import LOADS, marginal_cost
from goals import Goals

MANUAL = Path(__file__).resolve().parents[2] / "docs/speed.md"
GOAL = 10_000
ALLOWED_RISE = 1.1


def documented(load):
    output = "a ring message" if load.ring else "a datagram"
    row = re.search(rf"\| {load.frame_bytes} bytes \| {output} \| ([\d,]+) \|", MANUAL.read_text())
    return int(row[1].replace(",", ""))


def main(nicasim):
    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        for load in LOADS:
            cost = marginal_cost(nicasim, Path(name), load)
            goals.at_most(
                f"instructions per cycle, {load.frame_bytes} bytes{' to a ring' * load.ring}",
                cost.per_cycle, min(GOAL, round(ALLOWED_RISE * documented(load))),
                f"{cost.per_frame:,.0f} per frame")


if __name__ == "__main__":
    main(*sys.argv[1:])
