"""What a two-host testbed costs before it has any work: start-up, and processor and memory."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from goals import Goals
from launcher import Nicasim, RunningTestbed

STARTS = 11
IDLE_SECONDS = 10


def seconds_to_first_command(nicasim):
    start = time.time()
    return float(nicasim.run("--on", "h0", "date +%s.%N").stdout) - start


def processor_seconds(pids):
    threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def resident_megabytes(pid):
    """Shared pages count in full for each process, so the sum errs on the high side."""
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def main(program):
    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        nicasim = Nicasim([program], name)
        goals.at_most("seconds from nicasim run to the first command", statistics.median(
            seconds_to_first_command(nicasim) for _ in range(STARTS)), 0.5)

        testbed = RunningTestbed(nicasim, Path(name) / "idle", [])
        try:
            pids = list(nicasim.processes())
            before = processor_seconds(pids)
            time.sleep(IDLE_SECONDS)
            goals.at_most("per cent of a core, idle",
                          100 * (processor_seconds(pids) - before) / IDLE_SECONDS, 1)
            goals.at_most("megabytes, idle", sum(map(resident_megabytes, pids)), 100,
                          f"{len(pids)} processes")
        finally:
            testbed.down()


if __name__ == "__main__":
    main(*sys.argv[1:])
