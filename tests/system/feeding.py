"""Runs `nicasim feed`, and reads its results."""

import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from scapy.utils import RawPcapReader

from decoders import read_frames
from frames import SECOND, pcap, spaced
from launcher import PATIENCE, read_stats
from support import program


@dataclass
class Result:
    out: Path
    status: int
    stdout: str
    stderr: str

    @property
    def stats(self):
        return read_stats(self.out)

    @property
    def to_host(self):
        return read_frames(self.out / "to-host.pcap")

    @property
    def to_net(self):
        return read_frames(self.out / "to-net.pcap")

    @property
    def registers(self):
        pairs = (line.split("=") for line in self.stdout.splitlines())
        return {name: int(value, 0) for name, value in pairs}

    def times(self, name="to-host.pcap"):
        """In nanoseconds."""
        with closing(RawPcapReader(str(self.out / name))) as reader:
            return [about.sec * SECOND + about.usec for _, about in reader]


class Feed:
    """An input is a path, the bytes of a file, or a list of frames a microsecond apart."""

    def __init__(self, folder):
        self.folder = folder
        self.files = 0

    def new_path(self, stem):
        self.files += 1
        return self.folder / f"{stem}-{self.files}"

    def save(self, capture):
        if isinstance(capture, Path):
            return capture
        path = self.new_path("capture")
        path.write_bytes(capture if isinstance(capture, bytes) else pcap(spaced(capture)))
        return path

    def command(self, ikernel, *options, out, host=None, net=None):
        words = [program("nicasim"), "feed", "--ikernel", ikernel, "--out", out, *options]
        for option, capture in (("--host-in", host), ("--net-in", net)):
            if capture is not None:
                words += [option, self.save(capture)]
        return [str(word) for word in words]

    def __call__(self, ikernel, *options, status=0, out=None, stdin=b"", **inputs):
        out = out or self.new_path("out")
        done = subprocess.run(self.command(ikernel, *options, out=out, **inputs), input=stdin,
                              capture_output=True, timeout=PATIENCE)
        result = Result(out, done.returncode, done.stdout.decode(), done.stderr.decode())
        assert result.status == status, result.stderr
        return result
