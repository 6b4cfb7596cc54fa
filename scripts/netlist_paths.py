"""The longest paths of a Xilinx netlist, as Yosys's write_json gives it."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

Bit = int | str  # a net, or a constant
Json = dict[str, Any]

LOGIC = re.compile(r"LUT\d|INV|MUXF\d|CARRY4")


def unclocked_inputs(kind: str, output: str) -> str:
    """A pattern for the pins of a distributed RAM or a DSP that reach `output` without a clock."""
    if kind.startswith("DSP"):
        return r"[A-D]|[ABP]CIN"
    if re.fullmatch(r"RAM\d+M\d*", kind):
        return f"ADDR{output[-1]}"
    if re.fullmatch(r"RAM\d+X.*", kind):
        return r"DPRA\d?" if output == "DPO" else r"A\d?"
    return ""


@dataclass(frozen=True)
class Path:
    start: str
    cells: tuple[str, ...]
    end: str = ""

    def __str__(self) -> str:
        return f"{len(self.cells)}  {self.end} <- {self.start}: {' '.join(self.cells)}"


def pins(cell: Json, direction: str) -> dict[str, list[Bit]]:
    return {pin: bits for pin, bits in cell["connections"].items()
            if cell["port_directions"][pin] == direction}


class Netlist:
    """With `whole`, a path goes on through distributed RAM and DSPs, and a carry chain is in the
    eight-bit cells of UltraScale+. Otherwise it is as Yosys's ltp sees it."""

    def __init__(self, module: Json, whole: bool) -> None:
        self.module = module
        self.whole = whole
        self.cells: dict[str, Json] = module["cells"]
        self.drivers = {bit: (name, pin) for name, cell in self.cells.items()
                        for pin, bits in pins(cell, "output").items() for bit in bits}
        self.net_names = {bit: name
                          for name in sorted(module["netnames"], key=len, reverse=True)
                          if not name.startswith("$") for bit in module["netnames"][name]["bits"]}
        self.path_through = cache(self.find_path_through)

    def longest_paths(self) -> list[Path]:
        """The longest into each register, memory and output, longest first."""
        ends = [(name, port["bits"]) for name, port in self.module["ports"].items()
                if port["direction"] == "output"]
        ends += [(self.label(name), bits) for name, cell in self.cells.items()
                 if not LOGIC.fullmatch(cell["type"]) for bits in pins(cell, "input").values()]
        longest: dict[str, Path] = {}
        for end, bits in ends:
            for path in map(self.path_to, bits):
                if end not in longest or len(path.cells) > len(longest[end].cells):
                    longest[end] = Path(path.start, path.cells, end)
        return sorted(longest.values(), key=lambda path: (-len(path.cells), path.end))

    def label(self, name: str) -> str:
        if output := self.cells[name]["connections"].get("Q"):
            return self.net_names.get(output[0], "a register")
        return re.sub(r"(\.\d+)+", "", self.cells[name]["type"] if name[0] == "$" else name)

    def path_to(self, bit: Bit) -> Path:
        if bit in self.drivers:
            return self.path_through(*self.drivers[bit])
        return Path(self.net_names.get(bit, "a constant"), ())

    def find_path_through(self, name: str, output: str) -> Path:
        cell = self.cells[name]
        paths = []
        for pin, bits in pins(cell, "input").items():
            if self.passes(cell["type"], pin, output):
                same_cell = self.whole and pin == "CI" and self.is_upper_half(name)
                step = () if same_cell else ("CARRY" if "CARRY" in cell["type"] else cell["type"],)
                paths += [Path(path.start, path.cells + step) for path in map(self.path_to, bits)]
        return max(paths, key=lambda path: len(path.cells), default=Path(self.label(name), ()))

    def passes(self, kind: str, pin: str, output: str) -> bool:
        if LOGIC.fullmatch(kind):
            return True
        return self.whole and bool(re.fullmatch(unclocked_inputs(kind, output), pin))

    def is_upper_half(self, carry: str) -> bool:
        below, pin = self.drivers.get(self.cells[carry]["connections"]["CI"][0], ("", ""))
        return pin == "CO" and not self.is_upper_half(below)
