"""The manual's command-line reference."""

import re

from .description import Command, Row, Table

HEAD = """# Command line

Every program prints its part of this with `--help`, and has a man page. A default is in
parentheses, and a time is written as in `250ns`, `1.5us` or `2s`.

This page is generated from `--help` by `scripts/build command-line-docs`."""


def escaped(text: str) -> str:
    return re.sub(r"[\\|*_<$`]", r"\\\g<0>", text)


def table(block: Table) -> str:
    lines = [f"| {block.title or ('Option' if block.rows[0].flags else 'Form')} | Meaning |",
             "|---|---|"]
    for row in block.rows:
        if "--help" not in row.flags:
            term = row.term.replace("|", r"\|")
            lines.append(f"| `{term}` | {escaped(row.text)} |")
    return "\n".join(lines)


def reference(commands: list[Command]) -> str:
    parts = [HEAD]
    shown: list[tuple[list[Row], Command]] = []
    for command in commands:
        parts += [f"{'#' * (1 + len(command.words))} {command.name}",
                  "\n".join(f"    {form}" for form in command.usage.splitlines())]
        for block in command.blocks:
            if not isinstance(block, Table):
                parts.append(escaped(block))
            elif first := next((owner for rows, owner in shown if rows == block.rows), None):
                anchor = "-".join(first.words)
                parts.append(f"{block.title or 'Options'}: as for [{first.name}](#{anchor}).")
            else:
                parts.append(table(block))
                shown.append((block.rows, command))
    return "\n\n".join(parts) + "\n"
