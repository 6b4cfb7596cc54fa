"""The manual's page of registers."""

from .description import Block, Ikernel, Register

INTRODUCTION = """\
# Registers

The map is NICA's. What an original card lacks is marked *added*, and exists when `capability` says
so. All counters are added: each has 64 bits, and reading its low word latches the high one.

This page is generated from `hw/shell/registers.toml` and each `ikernel.toml`; after a change, run
`ninja -C build register-docs`."""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _table(heading: list[str], rows: list[list[str]]) -> list[str]:
    if not rows:
        return []
    lines = [heading, ["---"] * len(heading), *rows]
    return ["\n".join("| " + " | ".join(map(_cell, cells)) + " |" for cells in lines)]


def _meaning(register: Register) -> str:
    text = ("*Added.* " if register.added else "") + register.doc
    fields = [f"`{name}` {shift + width - 1}:{shift}" if width > 1 else f"`{name}` {shift}"
              for name, (shift, width) in register.fields.items()]
    return f"{text}. Bits: {', '.join(fields)}" if fields else text


def _registers(registers: list[Register]) -> list[str]:
    return _table(["At", "Register", "Access", "Meaning"],
                  [[f"{item.at:#04x}", f"`{item.name}`", item.access, _meaning(item)]
                   for item in registers])


def _block(block: Block) -> list[str]:
    counters = [[f"{offset:#04x}", f"`{name}`", bank.items[name]]
                for bank in block.banks for name, offset in bank.offsets().items()]
    constants = [[f"`{item.name}`", f"{item.value} ({item.value:#x})", item.doc]
                 for item in block.constants]
    return [f"## {block.name}", block.doc, *_registers(block.registers),
            *_table(["At", "Counter", "Counts"], counters),
            *_table(["Constant", "Value", "Meaning"], constants)]


def _ikernel(ikernel: Ikernel) -> list[str]:
    events = [[str(index), f"`{name}`", doc]
              for index, (name, doc) in enumerate(ikernel.events.items())]
    dram = f" It asks for 2^{ikernel.log_dram_size} bytes of DRAM." if ikernel.log_dram_size else ""
    return [f"## The {ikernel.name} ikernel", f"UUID `{ikernel.uuid}`. {ikernel.doc}{dram}",
            *_registers(ikernel.registers), *_table(["Event", "Name", "Meaning"], events)]


def page(blocks: list[Block], ikernels: list[Ikernel]) -> str:
    parts = [INTRODUCTION]
    parts += [part for block in blocks for part in _block(block)]
    parts += [part for ikernel in ikernels for part in _ikernel(ikernel)]
    return "\n\n".join(parts) + "\n"
