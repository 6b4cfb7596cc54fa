"""Mixed traffic on one lossy testbed, whose programs are killed at random. See scripts/soak."""

import argparse
import collections
import contextlib
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from goals import Goals
from launcher import PATIENCE, PYTHON, Nicasim, RunningTestbed, wait_for
from support import ON_PATH, program

HERE = Path(__file__).resolve().parent
KILLED_SHARE = 1 / 3


@dataclass
class Pair:
    """A server for h0, which prints a line once it is ready, and its client for h1."""
    name: str
    server: list
    client: list
    server_ends: bool = True


def pairs_for(round_number, chance):
    port = 10_000 + round_number % 5000 * 3

    def rdma(exchange, port):
        both = ["nica-read-write-send", "-e", exchange, "-p", port, "--timeout-ms", PATIENCE * 1000,
                "-s", chance.randint(1, 500_000)]
        return Pair(exchange, both, [*both, "--peer", chance.choice(["192.0.2.1", "2001:db8::1"])])

    peer = [PYTHON, HERE / "peer.py"]
    messages = chance.randint(1, 2000)
    return [rdma("perftest", port), rdma("rdma_cm", port + 1),
            Pair("tcp", [*peer, "tcp-server", port + 2], [*peer, "tcp-client", port + 2]),
            Pair("echo", ["nica-echo-server", "-p", 7], [*peer, "echo-client", 7], False),
            Pair("ring", ["ring-stream", "receive", messages], ["ring-stream", "send", messages])]


class Program:
    """Held by a pidfd, so that a signal cannot reach a later process with the same id."""

    def __init__(self, testbed, host, words):
        self.process = testbed.start(host, "sh", "-c", 'echo $$ && read go && exec "$@"', "sh",
                                     *words, env=ON_PATH, stdin=subprocess.PIPE)
        self.pidfd = os.pidfd_open(int(self.process.stdout.readline()))
        print(file=self.process.stdin, flush=True)

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.pidfd, number)

    def wait(self):
        self.errors = self.process.communicate(timeout=PATIENCE)[1]
        os.close(self.pidfd)
        assert "is wrong" not in self.errors, f"{self.process.args}: {self.errors}"
        return self.process.returncode


def run_pair(testbed, pair, kill):
    """`kill` is None, or which of the two dies and after how many seconds. Says how it ended."""
    server = Program(testbed, "h0", pair.server)
    assert server.process.stdout.readline(), f"{pair.name}: {server.wait()}, {server.errors}"
    client = Program(testbed, "h1", pair.client)
    if kill is None:
        assert client.wait() == 0, f"{pair.name}: {client.errors}"
        if not pair.server_ends:
            server.signal(signal.SIGTERM)
        assert server.wait() == 0, f"{pair.name}: {server.errors}"
        return "completed"

    victim, delay = kill
    in_order = [server, client] if victim == "server" else [client, server]
    for each in in_order:
        time.sleep(delay)
        each.signal(signal.SIGKILL)
    statuses = [each.wait() for each in in_order]
    return "killed" if 128 + signal.SIGKILL in statuses else "ended before its kill"


def descriptors(pids):
    return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)


def megabytes(pids):
    """Of the heap and of shared queues. The rest is code."""
    text = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", text))) / 1000


def soak(testbed, arguments):
    """Returns the outcomes, and the memory after each round."""
    chance = random.Random(arguments.seed)
    pids = list(testbed.nicasim.processes())
    at_first = descriptors(pids)
    outcomes, memory = collections.Counter(), []
    end = time.monotonic() + arguments.seconds
    while len(memory) < 2 or time.monotonic() < end:
        pairs = pairs_for(len(memory), chance)
        kills = [(chance.choice(["server", "client"]), chance.uniform(0, 0.3))
                 if chance.random() < KILLED_SHARE else None for _ in pairs]
        with ThreadPoolExecutor(len(pairs)) as pool:
            outcomes.update(pool.map(lambda *each: run_pair(testbed, *each), pairs, kills))
        wait_for(lambda: descriptors(pids) <= at_first)
        time.sleep(arguments.pause)
        memory.append(megabytes(pids))
    print(f"{len(memory)} rounds, each ending with the {at_first} descriptors of the start")
    return outcomes, memory


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak")
    parser.add_argument("seconds", type=float, nargs="?", default=600)
    parser.add_argument("--pause", type=float, default=1, help="seconds between rounds (1)")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, Goals() as goals:
        testbed = RunningTestbed(Nicasim([program("nicasim")], name), Path(name) / "out",
                                 ["--testbed", HERE / "testbed.toml", "--seed", arguments.seed])
        try:
            outcomes, memory = soak(testbed, arguments)
        finally:
            hosts = testbed.down()["hosts"].values()
        print(f"pairs of programs: {dict(outcomes)}")
        half = len(memory) // 2
        goals.at_most("megabytes gained from the first half to the second",
                      max(memory[half:]) - max(memory[:half]), 1, f"{memory[-1]:.1f} in the end")
        goals.at_most("objects left in the adapters and their CMs", sum(
            host["hca"]["open_objects"] + host["cm"]["open_identifiers"] for host in hosts), 0)
        goals.at_least("frames dropped on the cable", sum(
            host["links"]["to_net"]["drops"]["fault"] for host in hosts), 1,
            f"of {sum(host['links']['to_net']['sent'] for host in hosts):,}")


if __name__ == "__main__":
    main()
