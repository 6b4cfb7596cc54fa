"""Checks that includes run one way, as docs/architecture.md describes.

usage: check_includes.py FILE...     (each relative to the current folder, the tree's root)
"""

import graphlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# The simulator shares with these only what lies below both.
HOST_SIDE = ["host", "driver/manager", "driver/verbs", "driver/cm", "driver/clock", "driver/names"]
# From the top down. A folder may include its own files, and those of the layers below its own.
LAYERS: list[list[str]] = [
    ["tests"],
    ["sim/cli", "sim/examples"],
    ["sim/run", "sim/kit"],
    ["sim/launch"],
    ["sim/observe"],
    ["sim/models"],
    ["sim/config", "sim/rtl", "sim/systemc"],
    ["sim/wire"],
    ["sim/core", *HOST_SIDE],
    ["driver/card", "driver/preload"],
    ["driver/abi"],
    ["driver/base", "hw"],
]
LAYER_OF = {Path(folder): depth for depth, layer in enumerate(LAYERS) for folder in layer}
OURS = {folder.parts[0] for folder in LAYER_OF}
# The folders that may include the headers of each simulation library.
CONFINED: dict[str, list[str]] = {
    "verilated|svdpi|V[a-z]": ["sim/rtl", "tests"],
    "systemc|tlm": ["sim/systemc", "sim/examples", "tests"],
}


class Include(NamedTuple):
    source: Path
    line: int
    header: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.header}"


def includes_of(source: Path) -> Iterator[Include]:
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*["<](.+?)[">]', line):
            beside = source.parent / match[1]
            header = os.path.normpath(beside) if beside.is_file() else match[1]
            yield Include(source, number, Path(header))


def is_ours(header: Path) -> bool:
    return header.parts[0] in OURS


def layered_folder(path: Path) -> Path | None:
    return next((folder for folder in LAYER_OF if path.is_relative_to(folder)), None)


def is_allowed(include: Include) -> bool:
    source, header = include.source, include.header
    if not is_ours(header):
        return all(any(map(source.is_relative_to, folders))
                   for name, folders in CONFINED.items() if re.match(name, str(header)))
    user, used = layered_folder(source), layered_folder(header)
    if user is None or used is None:
        return False
    if source.is_relative_to("sim") and str(used) in HOST_SIDE:
        return False
    return user == used or LAYER_OF[user] < LAYER_OF[used]


def cycle_among(includes: list[Include]) -> list[Include]:
    """One include for each step of a cycle between sibling folders, subfolders and all."""
    uses: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for include in includes:
        for user, used in zip(include.source.parents[::-1], include.header.parents[::-1]):
            if user != used:
                uses[user].setdefault(used, include)
                break
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        folders = error.args[1]
        return [uses[user][used] for used, user in zip(folders, folders[1:])]
    return []


def main(files: list[str]) -> int:
    includes = [include for file in files for include in includes_of(Path(file))]
    faults = [f"{include}, which is against the direction"
              for include in includes if not is_allowed(include)]
    permitted = [include for include in includes if is_ours(include.header) and is_allowed(include)]
    faults += [f"{include}, a step in a cycle of folders" for include in cycle_among(permitted)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
