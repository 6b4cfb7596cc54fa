"""Read and check the TOML descriptions of the shell and of ikernels."""

import re
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

COUNTER_BYTES = 8
MAX_EVENTS = 8
ADDRESS_LIMIT = 0x3FFFFFFF
LOG_DRAM_SIZES = range(12, 32)

Table = dict[str, Any]


class DescriptionError(Exception):
    """A description cannot be used. The message names the file and the cause."""


@dataclass
class Constant:
    name: str
    value: int
    doc: str


@dataclass
class Register:
    name: str
    at: int
    doc: str = ""
    access: str = "rw"
    added: bool = False
    fields: dict[str, list[int]] = field(default_factory=dict)  # name: [shift, width]


@dataclass
class CounterBank:
    name: str
    at: int
    items: dict[str, str]
    per_class: bool = False

    def offsets(self) -> dict[str, int]:
        return {name: self.at + COUNTER_BYTES * i for i, name in enumerate(self.items)}


@dataclass
class Block:
    name: str
    doc: str
    constants: list[Constant]
    registers: list[Register]
    banks: list[CounterBank]


@dataclass
class Ikernel:
    name: str
    uuid: uuid.UUID
    doc: str
    registers: list[Register]
    ring_register: Register | None
    events: dict[str, str]
    log_dram_size: int
    dram_register: Register | None


@contextmanager
def _reading(path: Path) -> Iterator[Table]:
    try:
        yield tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except KeyError as error:
        raise DescriptionError(f"{path}: the key {error} is missing") from error
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise DescriptionError(f"{path}: {error}") from error


def _name(text: str, pattern: str = r"[a-z][a-z0-9_]*") -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(f"the name '{text}' must be lower-case letters, digits and underscores")
    return text


def _registers(table: Table) -> list[Register]:
    by_address: dict[int, Register] = {}
    for name, entry in table.get("registers", {}).items():
        try:
            register = Register(_name(name), **entry)
        except TypeError as error:
            raise ValueError(f"register '{name}' takes 'at', and may take 'doc', 'access' and "
                             f"'fields', but is {entry}") from error
        if not isinstance(register.at, int) or not 0 <= register.at < ADDRESS_LIMIT:
            raise ValueError(f"register '{name}': 'at' must be a number below {ADDRESS_LIMIT:#x}")
        other = by_address.setdefault(register.at, register)
        if other is not register:
            raise ValueError(f"registers '{other.name}' and '{name}' are both at {other.at:#x}")
    return list(by_address.values())


def _bank(name: str, table: Table, classes: int) -> CounterBank:
    if "each_class" not in table:
        return CounterBank(name, table["at"], table["items"])
    [(item, doc)] = table["each_class"].items()
    items = {item.format(c): doc.format(c) for c in range(classes)}
    return CounterBank(name, table["at"], items, per_class=True)


def read_shell(path: Path) -> list[Block]:
    with _reading(path) as document:
        classes = document["card"]["constants"]["classes"]["value"]
        return [
            Block(name, table["doc"],
                  [Constant(key, **entry) for key, entry in table.get("constants", {}).items()],
                  _registers(table),
                  [_bank(key, entry, classes) for key, entry in table.get("counters", {}).items()])
            for name, table in document.items()
        ]


def _named_register(document: Table, key: str, registers: list[Register]) -> Register | None:
    name = document.get(key)
    found = next((register for register in registers if register.name == name), None)
    if name is not None and found is None:
        raise ValueError(f"{key} names '{name}', which is not a register")
    return found


def _log_dram_size(document: Table) -> int:
    size = document.get("log_dram_size", 0)
    if not isinstance(size, int) or (size != 0 and size not in LOG_DRAM_SIZES):
        raise ValueError(f"log_dram_size is {size!r}, but must be 0, or from "
                         f"{LOG_DRAM_SIZES[0]} (4 KiB) to {LOG_DRAM_SIZES[-1]} (2 GiB)")
    return size


def read_ikernel(path: Path) -> Ikernel:
    with _reading(path) as document:
        known = ["name", "uuid", "doc", "ring_register", "log_dram_size", "dram_register",
                 "registers", "events"]
        for key in document:
            if key not in known:
                raise ValueError(f"unknown key '{key}': the keys are {', '.join(known)}")
        registers = _registers(document)
        ring = _named_register(document, "ring_register", registers)
        events = {_name(name, r"[a-z][a-z0-9_.]*"): doc
                  for name, doc in document.get("events", {}).items()}
        if len(events) > MAX_EVENTS:
            raise ValueError(f"{len(events)} events, but an ikernel has at most {MAX_EVENTS}")
        return Ikernel(_name(document["name"]), uuid.UUID(document["uuid"]),
                       document.get("doc", ""), registers, ring, events, _log_dram_size(document),
                       _named_register(document, "dram_register", registers))
