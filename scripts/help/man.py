"""A man page."""

import re

from .description import Command, Table


def escaped(text: str) -> str:
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ('"', r"\(dq")):
        text = text.replace(plain, roff)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def page_name(command: Command) -> str:
    return "-".join(command.words)


def page(command: Command, version: str, related: list[Command]) -> str:
    lines = [f'.TH {page_name(command).upper()} 1 "" "nicasim {version}"', ".nh", ".ad l",
             ".SH NAME",
             escaped(f"{page_name(command)} - {command.summary[0].lower()}{command.summary[1:]}"),
             ".SH SYNOPSIS", escaped(command.usage).replace("\n", "\n.br\n"), ".SH DESCRIPTION"]
    for block in command.blocks:
        if not isinstance(block, Table):
            lines += [".PP", escaped(block)]
            continue
        if block.title:
            lines.append(f'.SS "{escaped(block.title)}"')
        for row in block.rows:
            lines += [".TP", rf"\fB{escaped(row.term)}\fR", escaped(row.text)]
    lines.append(".SH SEE ALSO")
    lines += [f".BR {escaped(page_name(other))} (1)," for other in related]
    lines.append("the manual in share/doc/nicasim.")
    return "\n".join(lines) + "\n"
