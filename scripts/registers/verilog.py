"""SystemVerilog packages."""

from .description import Block, CounterBank, Ikernel, Register


def _upper(name: str) -> str:
    return name.replace(".", "_").upper()


def _package(name: str, lines: list[str]) -> str:
    return "\n".join([
        "// Generated from a register description. Do not edit.",
        "// A design need not use every name.",
        "/* verilator lint_off UNUSEDPARAM */",
        f"package {name};",
        *(f"  {line}" for line in lines),
        "endpackage",
        "/* verilator lint_on UNUSEDPARAM */",
        "",
    ])


def _word(name: str, value: int) -> str:
    return f"localparam int unsigned {_upper(name)} = 32'h{value:x};"


def _register(prefix: str, register: Register, member: str = "{}") -> list[str]:
    lines = [_word(f"{prefix}_{register.name}", register.at)]
    if not register.fields:
        return lines
    members: list[str] = []
    next_bit = 0
    for name, (shift, width) in sorted(register.fields.items(), key=lambda item: item[1]):
        if shift > next_bit:
            members.append(f"logic [{shift - next_bit - 1}:0] reserved{next_bit};")
        members.append(f"logic [{width - 1}:0] {member.format(name)};")
        next_bit = shift + width
    body = " ".join(reversed(members))
    return [*lines, f"typedef struct packed {{ {body} }} {prefix}_{register.name}_t;"]


def _bank(prefix: str, bank: CounterBank) -> list[str]:
    lines = [_word(f"{prefix}_{bank.name}", bank.at)]
    if bank.per_class or len(bank.items) == 1:
        return lines
    width = (len(bank.items) - 1).bit_length()
    names = ", ".join(_upper(item) for item in bank.items)
    return [*lines, _word(f"{bank.name}_count", len(bank.items)),
            f"typedef enum logic [{width - 1}:0] {{ {names} }} {bank.name}_e;"]


def shell_package(blocks: list[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        lines += [_word(f"{block.name}_{item.name}", item.value) for item in block.constants]
        for register in block.registers:
            lines += _register(block.name, register)
        for bank in block.banks:
            lines += _bank(block.name, bank)
    return _package("regs_pkg", lines)


def ikernel_package(ikernel: Ikernel) -> str:
    lines = [f"localparam logic [127:0] UUID = 128'h{ikernel.uuid.hex};"]
    for register in ikernel.registers:
        lines += _register("reg", register, "\\{} ")  # escaped, since a field may be a keyword
    lines += [_word(f"event_{name}", index) for index, name in enumerate(ikernel.events)]
    return _package(f"{ikernel.name}_pkg", lines)
