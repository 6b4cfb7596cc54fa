"""The time from editing one line of a new ikernel's RTL to a waveform of it with live traffic."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL_SECONDS = 30
SET_UP = "nicasim new-ikernel sieve && cd sieve && cmake -B build -G Ninja && cmake --build build"
EDIT_AND_RUN = """
    cd sieve
    sed -i 's/>= current.min_bytes/> current.min_bytes/' sieve.sv
    cmake --build build --parallel 2
    nicasim run --ikernel build/sieve.so --waves --out run \
      --serve h0 'build/sieve-server 1111 5' --ready output:ready \
      --on h1 'echo hello | nc -u -W1 h0 1111'
    test -s run/waves.fst"""


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}"
    os.environ["CCACHE_DISABLE"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        def run(script):
            subprocess.run(["bash", "-ec", script], cwd=folder, check=True,
                           stdout=subprocess.DEVNULL)

        run(SET_UP)
        wall, cpu = time.monotonic(), cpu_seconds()
        run(EDIT_AND_RUN)
        wall, cpu = time.monotonic() - wall, cpu_seconds() - cpu
    print(f"edit to waveform: {wall:.1f} s on the wall, {cpu:.1f} s of CPU (goal: {GOAL_SECONDS})")
    return wall > GOAL_SECONDS


if __name__ == "__main__":
    sys.exit(main())
