"""What another user of the machine can reach of a running testbed: nothing."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from launcher import PATIENCE, PYTHON, RunningTestbed
from support import NOBODY, require_root

OWNER, STRANGER = NOBODY, NOBODY - 1

# Prints those of the paths that it can open or, for a socket, may connect to.
TRY_EACH = """
import json, os, stat, sys

def can_open(path):
    try:
        handle = os.open(path, os.O_PATH)
        if not stat.S_ISSOCK(os.fstat(handle).st_mode):
            return os.open(path, os.O_RDONLY) >= 0
        return os.access(f"/proc/self/fd/{handle}", os.W_OK)
    except PermissionError:
        return False

print(json.dumps([path for path in sys.argv[1:] if can_open(path)]))
"""


def as_user(uid, *command):
    return subprocess.run(command, user=uid, group=uid, extra_groups=[], cwd="/", text=True,
                          capture_output=True, timeout=PATIENCE)


def reached_by(uid, paths):
    return set(map(Path, json.loads(as_user(uid, PYTHON, "-c", TRY_EACH, *paths).stdout)))


@pytest.fixture
def careless(unprivileged):
    """The command of a user whose home and umask keep nothing from others."""
    require_root("only root can be two other users")
    unprivileged.temporary.parent.chmod(0o755)
    before = os.umask(0)
    yield unprivileged
    os.umask(before)


@pytest.mark.parametrize("options", [["--record", "--clock", "sim"], ["--no-namespaces"]])
def test_a_stranger_reaches_no_socket_memory_or_file(careless, options):
    home = careless.temporary.parent
    testbed = RunningTestbed(careless, home / "out", ["--pcap", *options])
    try:
        private = set(testbed.directory.rglob("*"))
        assert any(path.is_socket() for path in private)
        for pid, name in careless.processes().items():
            private |= {Path(f"/proc/{pid}/{entry}") for entry in ("mem", "fd", "root")}
            if name == "nica-manager":
                private.add(Path(f"/proc/{pid}/root/run/nica-manager.socket"))
        public = home / "bin/nicasim"

        assert reached_by(OWNER, private) == private
        assert reached_by(STRANGER, {public, *private}) == {public}
        for words in (["exec", testbed.directory, "h0", "--", "true"], ["down", testbed.directory]):
            refused = as_user(STRANGER, public, *words)
            assert refused.returncode != 0 and "Permission denied" in refused.stderr, refused.stderr
    finally:
        testbed.down()


def test_a_folder_that_is_there_already_keeps_its_mode_but_hides_the_sockets(careless):
    testbed = RunningTestbed(careless, careless.temporary.parent, ["--fpga", "none"])
    try:
        sockets = {path for path in testbed.directory.rglob("*") if path.is_socket()}
        assert sockets and reached_by(STRANGER, {testbed.directory, *sockets}) == {
            testbed.directory}
    finally:
        testbed.down()
