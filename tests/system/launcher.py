"""Runs nicasim for a test, and checks that it leaves nothing behind."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

PYTHON = "/usr/bin/python3"
PATIENCE = 240  # seconds; only a hang reaches it


def python(source):
    """A shell command that runs Python source."""
    return f"exec {PYTHON} -c {shlex.quote(source)}"


def read_stats(directory):
    return json.loads((directory / "stats.json").read_text())


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Nicasim:
    """The command. Its processes are recognised by their TMPDIR, which is theirs alone."""

    def __init__(self, command, temporary):
        self.command = list(command)
        self.temporary = temporary

    def start(self, *arguments, env=None, **options):
        """Returns a Popen with text pipes, in a process group of its own like a shell's job."""
        streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        return subprocess.Popen(
            [str(word) for word in (*self.command, *arguments)],
            env={**os.environ, "TMPDIR": str(self.temporary), **(env or {})},
            text=True, process_group=0, **{**streams, **options})

    def __call__(self, *arguments, status=0, input=None, **options):
        """Runs to the end, and asserts the exit status unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(input, timeout=PATIENCE)
        assert status in (None, process.returncode), f"{process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *arguments, **options):
        return self("run", *arguments, **options)

    def processes(self):
        """The name of each live process, by its id."""
        mark = f"TMPDIR={self.temporary}".encode()
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
        return found

    def pids(self, name):
        return [pid for pid, found in self.processes().items() if found == name]

    def assert_clean(self):
        left = self.processes()
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        assert not left, "processes were left behind"
        assert not list(self.temporary.iterdir()), "files were left behind"


class RunningTestbed:
    """What `nicasim up` started."""

    def __init__(self, nicasim, directory, options):
        self.nicasim = nicasim
        self.directory = directory
        nicasim("up", *options, "--out", directory)

    def exec(self, host, *command, **options):
        return self.nicasim("exec", self.directory, host, "--", *command, **options)

    def start(self, host, *command, **options):
        return self.nicasim.start("exec", self.directory, host, "--", *command, **options)

    def down(self):
        """Returns the statistics."""
        self.nicasim("down", self.directory)
        return read_stats(self.directory)
