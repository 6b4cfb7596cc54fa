"""The RTL as the guest's card: `nicasim inline` on its cable, and nica-manager in the guest."""

import json
import shlex

from launcher import PATIENCE, RunningCard
from support import BUILD, program

PEER = "192.0.2.2"  # the bench, beyond the FPGA
STAND_IN = BUILD / "tests/hil/libinnova-stand-in.so"
BURST = 250  # datagrams that the simulator's socket is sure to hold


class InlineCard(RunningCard):
    """Register accesses cross the FPGA too, on their way to PEER."""

    def __init__(self, nicasim, bench, guest, folder):
        self.bench, self.guest, self.folder = bench, guest, folder
        self.key = folder / "card.key"
        self.managers = []
        bench.add_cable("net", "far")
        bench.ip("link set far address 02:00:00:00:00:02")  # the guest remembers it
        bench.ip(f"address add {PEER}/24 dev far")
        super().__init__(nicasim, folder / "inline", [
            "--host-side", guest.CABLE, "--net-side", "net", "--ikernel", "threshold",
            "--ikernel", "passthrough", "--ikernel", "echo", "--listen", f"{PEER}:0",
            "--key", self.key])

    def start_manager(self, options="--add-route"):
        return self.await_manager(
            f"nica-manager --card {self.address} --card-key {shlex.quote(str(self.key))} {options}")

    def start_innova_manager(self, settings=""):
        """Through the stand-in for a device file, /run/innova."""
        return self.await_manager(
            f"env LD_PRELOAD={shlex.quote(str(STAND_IN))} STAND_IN_FILE=/run/innova {settings} "
            f"STAND_IN_CARD={self.address} STAND_IN_KEY={shlex.quote(str(self.key))} "
            "nica-manager --innova /run/innova --add-route")

    def await_manager(self, command):
        # The shell outlives a SIGTERM to the job, so that the status is the manager's.
        job = self.guest.start(f"trap : TERM; : >/run/innova; {command} --ready-fd 1")
        self.managers.append(job)
        return job.wait_until(lambda: job.stdout == "\n")

    def load(self, count, threshold):
        """Sends to the guest's only threshold instance. Returns the totals of nica-load."""
        totals = dict.fromkeys(("sent", "sum", "passing", "passing_sum"), 0)
        report = self.folder / "load.json"
        while totals["sent"] < count:
            if totals["sent"] > 0:
                self.guest.run(f"until [ $(nicactl read threshold count) = {totals['sent']} ]; "
                               "do :; done")
            self.bench.run(program("nica-load"), self.guest.IPV4, "--threshold", threshold,
                           "--count", min(BURST, count - totals["sent"]),
                           "--seed", totals["sent"] + 1, "--json", report)
            burst = json.loads(report.read_text())
            totals = {name: total + burst[name] for name, total in totals.items()}
        return totals

    def serve_through_a_ring(self, count, threshold):
        """Runs the threshold example in the guest. Returns how many messages came."""
        report = self.folder / "server.json"
        server = self.guest.start(
            f"nica-threshold-server --ring --threshold {threshold} --count {count} "
            f"--json {shlex.quote(str(report))}").wait_for_output("ready")
        (ring,) = json.loads(self.guest.run("nicactl --json rings").stdout)
        assert ring["credit_limit"] == 32767  # of 32768 receives, rxe's largest completion queue
        load = self.load(count, threshold)
        assert server.wait().stderr == ""
        got = json.loads(report.read_text())
        assert (got["seen"], got["sum"]) == (count, load["sum"])
        assert (got["received"], got["received_sum"]) == (load["passing"], load["passing_sum"])
        return got["received"]

    def close(self):
        try:
            for manager in self.managers:
                manager.stop()  # so that it takes its route back
        finally:
            self.process.terminate()
            self.process.wait(PATIENCE)
            self.bench.ip("link delete net")
