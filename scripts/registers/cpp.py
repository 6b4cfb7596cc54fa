"""C++ headers, over the types of hw/description.h."""

import re

from .description import Block, CounterBank, Ikernel, Register


def _constant(name: str) -> str:
    return "k" + "".join(word.capitalize() for word in re.split(r"[._]", name))


def _string(text: str) -> str:
    """In UTF-8. An octal escape ends after three digits, and no trigraph survives."""
    return '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"?\\' else f"\\{byte:03o}"
                         for byte in text.encode()) + '"'


def _word(name: str, value: int) -> str:
    return f"inline constexpr std::uint32_t {_constant(name)} = {value:#x};"


def _array(kind: str, name: str, entries: list[str]) -> list[str]:
    return [f"inline constexpr std::array<{kind}, {len(entries)}> {name}{{{{",
            *(f"    {entry}," for entry in entries), "}};"]


def _registers(registers: list[Register]) -> list[str]:
    lines = []
    for register in registers:
        lines.append(_word(register.name, register.at))
        for name, (shift, width) in register.fields.items():
            constant = _constant(f"{register.name}_{name}")
            lines.append(f"inline constexpr Field {constant}{{{shift}, {width}}};")
    return lines


def _counters(name: str, banks: list[CounterBank]) -> list[str]:
    return _array("Counter", name, [f'{{"{item}", {offset:#x}}}'
                                    for bank in banks for item, offset in bank.offsets().items()])


def _namespace(name: str, lines: list[str]) -> list[str]:
    return [f"namespace {name} {{", *lines, f"}}  // namespace {name}", ""]


def _block(block: Block) -> list[str]:
    lines = [_word(item.name, item.value) for item in block.constants]
    lines += _registers(block.registers)
    for bank in block.banks:
        lines += [_word(item, offset) for item, offset in bank.offsets().items()]
    if block.banks:
        lines += _counters("kCounters", block.banks)
    return _namespace(block.name, lines)


def _address(register: Register | None) -> str:
    return f"{register.at:#x}" if register else "std::nullopt"


def _ikernel(ikernel: Ikernel, blocks: list[Block]) -> list[str]:
    [events_at] = [register.at for block in blocks for register in block.registers
                   if register.name == "event_counters"]
    uuid = ", ".join(f"{byte:#04x}" for byte in ikernel.uuid.bytes)
    return [
        *_registers(ikernel.registers),
        *_array("Register", "kRegisters",
                [f'{{"{register.name}", {register.at:#x}, {_string(register.doc)}}}'
                 for register in ikernel.registers]),
        *_counters("kEvents", [CounterBank("events", events_at, ikernel.events)]),
        f'inline constexpr Ikernel kDescription{{"{ikernel.name}", {{{uuid}}}, kRegisters, '
        f"{_address(ikernel.ring_register)}, kEvents, {ikernel.log_dram_size}, "
        f"{_address(ikernel.dram_register)}}};",
    ]


def _file(lines: list[str]) -> str:
    return "\n".join(["// Generated from register descriptions. Do not edit.", "#pragma once", "",
                      '#include "hw/description.h"', "", *_namespace("nicasim::hw", lines)])


def header(blocks: list[Block], ikernels: list[Ikernel]) -> str:
    lines = [line for block in blocks for line in _block(block)]
    for ikernel in ikernels:
        lines += _namespace(ikernel.name, _ikernel(ikernel, blocks))
    lines += _array("Ikernel", "kIkernels", [f"{item.name}::kDescription" for item in ikernels])
    return _file(lines)


def plugin_header(ikernel: Ikernel, blocks: list[Block]) -> str:
    return _file(_namespace("plugin", _ikernel(ikernel, blocks)))
