"""How much faster two ranks run four busy RTL nodes than one. It needs two idle cores."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from goals import Goals
from launcher import Nicasim, read_stats

ROUNDS = 2
TESTBED = """
format_version = 1
host = [{count = 4, fpga = "rtl"}]
permutation = [{duration = "30ms", message_size = "64KiB", depth = 4}]
"""


def seconds(program, folder, ranks):
    """The whole command's, with the start of MPI."""
    mpirun = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", ranks]
    command = Nicasim([*mpirun, program], folder)
    start = time.monotonic()
    command.run("--testbed", folder / "lab.toml", "--out", folder / str(ranks))
    return time.monotonic() - start


def seconds_side_by_side(program, folder):
    """Two whole runs that never wait for each other show what a second core is worth here."""
    def run(_):
        Nicasim([program], folder).run("--testbed", folder / "lab.toml")

    start = time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, range(2)))
    return time.monotonic() - start


def main(program):
    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        folder = Path(name)
        (folder / "lab.toml").write_text(TESTBED)
        rounds = [(seconds(program, folder, 1), seconds(program, folder, 2),
                   seconds_side_by_side(program, folder)) for _ in range(ROUNDS)]
        # Other work on either core holds both ranks up, so the fastest round is the truest.
        one, two, both = map(min, zip(*rounds))
        stats = read_stats(folder / "1")
        assert stats == read_stats(folder / "2")
        goals.at_least("share of the four FPGAs' cycles that had work",
                       stats["cycles_evaluated"] / stats["cycles"], 0.95)
        goals.at_least("speed of two ranks against one", one / two, 1.6,
                       f"{one:.1f} s and {two:.1f} s")
        print(f"two separate runs at once are {2 * one / both:.2f} times as fast as in turn")


if __name__ == "__main__":
    main(*sys.argv[1:])
