"""Reads an FST file through GTKWave, or its own converter."""

import subprocess
import tempfile

from launcher import PATIENCE
from support import require_tool


def ask_gtkwave(script, waves, view):
    """What a Tcl script prints, once GTKWave has opened the two files."""
    with tempfile.NamedTemporaryFile("w", suffix=".tcl") as file:
        print(script, "gtkwave::/File/Quit", sep="\n", file=file, flush=True)
        return subprocess.check_output(
            [require_tool("xvfb-run"), "--auto-servernum", require_tool("gtkwave"),
             "--script", file.name, waves, view], text=True, timeout=PATIENCE)


class Waveform:
    def __init__(self, path):
        text = subprocess.run([require_tool("fst2vcd"), path], capture_output=True, text=True,
                              check=True).stdout
        header, self.body = text.split("$enddefinitions $end")
        self.timescale = header.split("$timescale")[1].split()[0]
        self.signals = {}  # the code of each, by the name that GTKWave gives it
        scopes = []
        for words in map(str.split, header.splitlines()):
            match words:
                case ["$scope", _, name, "$end"]:
                    scopes.append(name)
                case ["$upscope", "$end"]:
                    scopes.pop()
                case ["$var", _, _, code, *name, "$end"]:
                    self.signals[".".join([*scopes, "".join(name)])] = code

    def changes(self, signal):
        """(time, bits) for each value that the signal takes."""
        wanted, time = self.signals[signal], 0
        for line in self.body.splitlines():
            if line.startswith("#"):
                time = int(line[1:])
            elif line.endswith(wanted):
                bits, code = line[1:].split() if line[0] in "br" else (line[0], line[1:])
                if code == wanted:
                    yield time, bits

    def values(self, signal):
        return {bits for _, bits in self.changes(signal)}

    def edges(self, fpga):
        """When its clock rises."""
        return [time for time, bit in self.changes(f"{fpga}.fpga.clk_i") if bit == "1"]

    @property
    def start(self):
        return int(self.body.split("\n#", 2)[1].split()[0])

    @property
    def end(self):
        return int(self.body.rsplit("\n#", 1)[1].split()[0])
