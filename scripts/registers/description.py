"""Read and check the TOML descriptions of the shell and of ikernels."""

import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from registers.toml_file import Table, reading, refuse_unknown, suggestion, under

REGISTER_BITS = 32
COUNTER_BYTES = 8
MAX_EVENTS = 8
ADDRESS_LIMIT = 0x3FFFFFFF
LOG_DRAM_SIZES = range(12, 32)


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


def _name(text: str, pattern: str = r"[a-z][a-z0-9_]*") -> str:
    if not re.fullmatch(pattern, text):
        raise ValueError(f"the name '{text}' must be lower-case letters, digits and underscores")
    return text


def _check_text(table: Table, key: str) -> None:
    if not isinstance(table.get(key, ""), str):
        with under(key):
            raise ValueError("expected a text, in quotes")


def _check_fields(fields: Table) -> None:
    if not isinstance(fields, dict):
        raise ValueError("write 'fields' as { name = [lowest bit, width] }")
    used = 0
    for name, place in fields.items():
        with under("fields", name):
            if re.fullmatch(r"reserved\d+", _name(name)):
                raise ValueError(f"'{name}' is the name of the bits between fields: rename it")
            if not isinstance(place, list) or [type(number) for number in place] != [int, int]:
                raise ValueError("write it as [lowest bit, width]")
            shift, width = place
            if not 0 <= shift < shift + width <= REGISTER_BITS:
                raise ValueError(f"it must have some of the bits 0 to {REGISTER_BITS - 1}")
            bits = (1 << width) - 1 << shift
            if used & bits:
                raise ValueError("it shares bits with an earlier field")
            used |= bits


def _register(name: str, entry: Table) -> Register:
    if not isinstance(entry, dict):
        raise ValueError("write it as { at = 0x10, doc = \"...\" }")
    refuse_unknown(entry, ["at", "doc", "access", "added", "fields"])
    address = entry["at"]
    if type(address) is not int or not 0 <= address < ADDRESS_LIMIT:
        raise ValueError(f"'at' must be a number below {ADDRESS_LIMIT:#x}, without quotes")
    _check_text(entry, "doc")
    _check_text(entry, "access")
    _check_fields(entry.get("fields", {}))
    return Register(_name(name), **entry)


def _registers(table: Table) -> list[Register]:
    by_address: dict[int, Register] = {}
    for name, entry in table.get("registers", {}).items():
        with under("registers", name):
            register = _register(name, entry)
            other = by_address.setdefault(register.at, register)
            if other is not register:
                raise ValueError(f"'{other.name}' and '{name}' are both at {other.at:#x}")
    return list(by_address.values())


def _bank(name: str, table: Table, classes: int) -> CounterBank:
    if "each_class" not in table:
        return CounterBank(name, table["at"], table["items"])
    [(item, doc)] = table["each_class"].items()
    items = {item.format(c): doc.format(c) for c in range(classes)}
    return CounterBank(name, table["at"], items, per_class=True)


def read_shell(path: Path) -> list[Block]:
    with reading(path) as document:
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
        with under(key):
            names = [register.name for register in registers]
            raise ValueError(f"'{name}' is not a register; {suggestion(str(name), names)}")
    return found


def _log_dram_size(document: Table) -> int:
    size = document.get("log_dram_size", 0)
    if type(size) is not int or (size != 0 and size not in LOG_DRAM_SIZES):
        with under("log_dram_size"):
            raise ValueError(f"it is {size!r}, but must be 0, or from "
                             f"{LOG_DRAM_SIZES[0]} (4 KiB) to {LOG_DRAM_SIZES[-1]} (2 GiB)")
    return size


def _check_distinct(table: str, names: list[str], reserved: list[str]) -> None:
    """Generated constants drop the punctuation of a name, or make it all alike."""
    seen = {name: "a generated constant" for name in reserved}
    for name in names:
        constant = "".join(word.capitalize() for word in re.split(r"[._]", name))
        if constant in seen:
            with under(table, name):
                raise ValueError(f"'{name}' is too like {seen[constant]}: rename it")
        seen[constant] = f"'{name}'"


def _events(document: Table) -> dict[str, str]:
    events: dict[str, str] = document.get("events", {})
    for number, (name, doc) in enumerate(events.items()):
        with under("events", name):
            _name(name, r"[a-z][a-z0-9_.]*")
            if not isinstance(doc, str):
                raise ValueError("expected a text; a name with dots goes in quotes")
            if number == MAX_EVENTS:
                raise ValueError(f"{len(events)} events, but an ikernel has at most {MAX_EVENTS}")
    _check_distinct("events", list(events), [])
    return events


def read_ikernel(path: Path) -> Ikernel:
    with reading(path) as document:
        refuse_unknown(document, ["name", "uuid", "doc", "ring_register", "log_dram_size",
                                  "dram_register", "registers", "events"])
        with under("name"):
            name = _name(document["name"])
        with under("uuid"):
            identity = uuid.UUID(document["uuid"])
        registers = _registers(document)
        _check_text(document, "doc")
        fields = [f"{register.name}.{part}" for register in registers for part in register.fields]
        _check_distinct("registers", [register.name for register in registers] + fields,
                        ["Description", "Events", "Registers"])
        return Ikernel(name, identity, document.get("doc", ""), registers,
                       _named_register(document, "ring_register", registers), _events(document),
                       _log_dram_size(document),
                       _named_register(document, "dram_register", registers))
