"""The wall-clock speed of stock RDMA programs, beside Soft-RoCE in QEMU without KVM.

Each figure is what the client prints, as the best of three runs. Soft-RoCE runs between two guests.
"""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

from bench import Bench
from guest import TRACING, Guest
from interop import wait_until_listening
from launcher import Nicasim

RUNS = 3
WRITE = "ib_write_bw -x1 -F -N"
PINGPONG = "ibv_rc_pingpong -g1"


class SecondGuest(Guest):
    CABLE = "wire2"
    MAC = "02:00:00:00:00:65"
    IPV4 = "192.0.2.101"
    IPV6 = "2001:db8::101"


def megabytes_per_second(output):
    return float(re.search(r"(?m)^ *65536 +\d+ +\S+ +(\S+)", output)[1]) * 1.048576  # from MiB/s


def microseconds(output):
    return float(re.search(r"([\d.]+) usec/iter", output)[1])


def between_guests(first, second, command):
    for _ in range(RUNS):
        server = first.start(command)
        wait_until_listening(first, server, "tcp:18515")
        yield second.run(f"{command} {first.IPV4}").stdout
        server.wait()


def simulated(nicasim, fpga, command):
    for _ in range(RUNS):
        yield nicasim.run("--fpga", fpga, "--on", "h0", f"{command} >/dev/null",
                          "--on", "h1", f"{command} h0").stdout


def measure_soft_roce(folder):
    with contextlib.ExitStack() as running:
        bench = running.enter_context(contextlib.closing(Bench()))
        bench.ip("link add joint type bridge")
        bench.raise_silently("joint")
        guests = [running.enter_context(contextlib.closing(kind(bench, folder)))
                  for kind in (Guest, SecondGuest)]
        for guest in guests:
            bench.ip(f"link set {guest.CABLE} master joint")
            guest.bring_up()
            guest.run(f"echo >{TRACING}/set_event")  # the tests' probe would slow it down
        return (max(map(megabytes_per_second, between_guests(*guests, f"{WRITE} -n200"))),
                min(map(microseconds, between_guests(*guests, f"{PINGPONG} -n200"))))


def main(program):
    with tempfile.TemporaryDirectory() as name:
        their_rate, their_trip = measure_soft_roce(Path(name))
        print(f"Soft-RoCE: {their_rate:.1f} MB/s, and {their_trip:,.0f} us for a round trip")
        nicasim = Nicasim([program], name)
        for fpga, count in (("rtl", 1000), ("none", 20000)):
            rate = max(map(megabytes_per_second, simulated(nicasim, fpga, f"{WRITE} -n{count}")))
            print(f"ib_write_bw with --fpga {fpga}: {rate:,.0f} MB/s, "
                  f"{rate / their_rate:.1f} times Soft-RoCE's speed")
        trip = min(map(microseconds, simulated(nicasim, "none", f"{PINGPONG} -n20000")))
        print(f"ibv_rc_pingpong with --fpga none: {trip:.0f} us, "
              f"{their_trip / trip:.1f} times Soft-RoCE's speed")


if __name__ == "__main__":
    main(*sys.argv[1:])
