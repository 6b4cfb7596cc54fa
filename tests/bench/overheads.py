"""What the simulator adds to its RTL, and how its cost grows with the size of the job."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from goals import Goals
from instructions_per_cycle import FRAMES_PER_PASS, LOADS, count_instructions, feed, measure, \
    write_capture
from launcher import Nicasim
from support import ROOT, program

OTHER_IKERNELS = [file.parent.name for file in sorted(ROOT.glob("hw/ikernels/*/ikernel.toml"))
                  if file.parent.name != "threshold"]
RUNS = 3


def per_frame(nicasim, folder, load):
    short, long = (measure(nicasim, folder, load, n * load.passes) for n in (1, 3))
    return (long.instructions - short.instructions) / (long.frames - short.frames)


def per_frame_bare(folder, load, flows=1, loaded=()):
    frames = load.passes * FRAMES_PER_PASS
    short, long = (
        count_instructions([program("bare-loop"), load.frame_bytes, count, flows, *loaded], folder)
        for count in (frames, 3 * frames))
    return (long - short) / (2 * frames)


def usage_of(command):
    """The processor seconds and the peak kilobytes of the leanest of a few runs."""
    def run():
        # Measured from here, the peak would include this process's memory before the exec.
        report = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *map(str, command)],
                                capture_output=True, text=True, check=True).stderr
        user, system, kilobytes = report.splitlines()[-1].split()
        return float(user) + float(system), int(kilobytes)

    return min(run() for _ in range(RUNS))


def messages_per_second(nicasim, queue_pairs):
    command = f"ib_write_bw -x1 -F -N -s4096 -t16 -q{queue_pairs} -n{200_000 // queue_pairs}"
    output = nicasim.run("--fpga", "none", "--on", "h0", f"{command} >/dev/null",
                         "--on", "h1", f"{command} h0").stdout
    return float(re.search(r"(?m)^ *4096 .*?(\S+)\s*$", output)[1])


def slowdown(nicasim, few, many):
    """The two take turns, so that a busy spell of the machine strikes them alike."""
    rounds = [[messages_per_second(nicasim, count) for count in (few, many)]
              for _ in range(2 * RUNS)]
    with_few, with_many = map(max, zip(*rounds))
    return with_few / with_many


def main(nicasim):
    small, large = (load for load in LOADS if not load.ring)
    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        folder = Path(name)
        for load in (large, small):
            write_capture(folder / "in.pcap", load.frame_bytes)
            bare = per_frame_bare(folder, load)
            goals.at_most(f"the simulator over a bare loop, {load.frame_bytes}-byte frames",
                          per_frame(nicasim, folder, load) / bare, 1.4)
        goals.at_most(f"{len(OTHER_IKERNELS) + 1} ikernels loaded over one",
                      per_frame_bare(folder, small, loaded=OTHER_IKERNELS) / bare, 1.1)
        goals.at_most("a packet among 500 flows over one among 50",
                      per_frame_bare(folder, small, 500) / per_frame_bare(folder, small, 50), 1.2)

        (time, memory), (tenfold_time, tenfold_memory) = (
            usage_of(feed(nicasim, folder, small, passes)) for passes in (4_000, 40_000))
        goals.at_most("a packet among 2,000,000 over one among 200,000",
                      tenfold_time / time / 10, 1.2)
        goals.at_most("peak memory, likewise", tenfold_memory / memory, 1.05, f"{memory:,} kB")

        testbed = Nicasim([nicasim], folder)
        goals.at_most("a packet among 1,000 queue pairs over one among 100",
                      slowdown(testbed, 100, 1000), 1.2)


if __name__ == "__main__":
    main(*sys.argv[1:])
