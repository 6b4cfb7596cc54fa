"""A private network namespace, which holds the cables between real peers and the simulator."""

import subprocess

from launcher import PATIENCE
from support import require_tool

MTU = 9000


class Bench:
    """Whoever runs the tests is root in here, and no interface leads out."""

    def __init__(self, inside=None):
        # The namespaces last as long as this process, which ends with its input.
        unshare = [*inside.enter, "unshare"] if inside else ["unshare", "--map-root-user"]
        self.holder = subprocess.Popen([*unshare, "--net", "sh", "-c", "echo && exec cat"],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline(), "cannot create user and network namespaces"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--net",
                      "--preserve-credentials"]
        self.ip("link set lo up")

    def close(self):
        self.holder.communicate()

    def run(self, *command):
        """Returns the output of a command, which must succeed."""
        result = subprocess.run([*self.enter, *map(str, command)], capture_output=True, text=True,
                                timeout=PATIENCE)
        assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
        return result.stdout

    def ip(self, words):
        return self.run(require_tool("ip"), *words.split())

    def add_tap(self, name):
        self.ip(f"tuntap add {name} mode tap")
        self.raise_silently(name)

    def add_cable(self, one_end, other_end):
        self.ip(f"link add {one_end} type veth peer {other_end}")
        self.raise_silently(one_end)
        self.raise_silently(other_end)

    def raise_silently(self, name):
        """Without any address, the bench's own kernel sends nothing."""
        self.ip(f"link set {name} addrgenmode none mtu {MTU} txqueuelen 10000")
        self.ip(f"link set {name} up")
