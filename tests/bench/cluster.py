"""How the cost of built-in traffic through one switch grows with the hosts and with the bytes."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from costs import usage_of
from goals import Goals
from launcher import read_stats

RUNS = 3
MEBIBYTE = 1 << 20
SHORT, LONG = 256 * MEBIBYTE, 1024 * MEBIBYTE  # over all hosts
PATTERNS = {"permutation": "[[permutation]]", "incast": '[[incast]]\nto = "h0"'}


@dataclass
class Cost:
    seconds: float
    megabytes: float
    hops: int


def frames_delivered(group):
    return sum(frames_delivered(inner) if isinstance(inner, dict) else inner * (name == "delivered")
               for name, inner in group.items())


def run(nicasim, folder, pattern, hosts, total_bytes):
    testbed = folder / "testbed.toml"
    testbed.write_text(f"format_version = 1\n{pattern}\nsize = {total_bytes // hosts}\n")
    usage = usage_of([nicasim, "run", "--testbed", testbed, "--fpga", "none", "--hosts", hosts,
                      "--out", folder / "out"])
    return Cost(usage.seconds, usage.kilobytes / 1000, frames_delivered(read_stats(folder / "out")))


def leanest(nicasim, folder, pattern, cases):
    """The cases take turns, so that a busy spell of the machine strikes them alike."""
    rounds = [[run(nicasim, folder, pattern, *case) for case in cases] for _ in range(RUNS)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds)]


def main(nicasim):
    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        folder = Path(name)
        for title, pattern in PATTERNS.items():
            few, many = leanest(nicasim, folder, pattern, [(16, LONG), (128, LONG)])
            few_us, many_us = (1e6 * cost.seconds / cost.hops for cost in (few, many))
            goals.at_most(f"{title}: megabytes for 128 hosts", many.megabytes, 2000)
            goals.at_most(f"{title}: a packet's hop among 128 hosts over 16", many_us / few_us, 1.5,
                          f"{many_us:.2f} us and {few_us:.2f} us")
            shorter = run(nicasim, folder, pattern, 16, SHORT)
            goals.at_most(f"{title}: memory for four times the bytes",
                          few.megabytes / shorter.megabytes, 1.05, f"{few.megabytes:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
