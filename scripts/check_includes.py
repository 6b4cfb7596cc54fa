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

# What a folder and those below it may include from outside their top folder.
MAY_INCLUDE: dict[str, list[str]] = {
    "hw": [],
    "driver": ["hw"],
    "host": ["hw", "driver/abi"],
    "host/nicactl": ["driver/manager"],
    "sim": ["hw", "driver/abi"],
    "sim/cli": ["driver/manager"],
    "tests": ["hw", "driver", "host", "sim"],
}
SIMULATOR_HEADER = re.compile(r"systemc|tlm|verilated|svdpi")
WITHOUT_SIMULATOR = "driver", "host"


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
    return header.parts[0] in MAY_INCLUDE


def is_allowed(include: Include) -> bool:
    top = include.source.parts[0]
    if not is_ours(include.header):
        return top not in WITHOUT_SIMULATOR or not SIMULATOR_HEADER.match(str(include.header))
    granted = [folder for owner, folders in MAY_INCLUDE.items()
               if include.source.is_relative_to(owner) for folder in folders]
    return any(include.header.is_relative_to(folder) for folder in (top, *granted))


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
