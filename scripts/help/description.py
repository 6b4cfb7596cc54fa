"""Reads --help: a usage line, then paragraphs, and tables whose rows are indented."""

import itertools
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

OPTION = re.compile(r"(?:(?P<short>-\w) \[ )?(?P<long>--[\w-]+)(?: \])? ?"
                    r"(?P<value>.*?) ?(?:\(=(?P<default>.*)\))?")


@dataclass
class Row:
    term: str
    text: str
    flags: tuple[str, ...] = ()  # of an option
    value: str = ""              # the name of what follows the option


@dataclass
class Table:
    title: str
    rows: list[Row]


@dataclass
class Command:
    words: tuple[str, ...]
    usage: str
    summary: str
    blocks: list[str | Table]
    subcommands: list["Command"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " ".join(self.words)

    def tables(self) -> list[Table]:
        return [block for block in self.blocks if isinstance(block, Table)]

    def options(self) -> list[Row]:
        return [row for table in self.tables() for row in table.rows if row.flags]

    def verbs(self) -> list[Row]:
        return [row for table in self.tables() if table.title == "Commands" for row in table.rows]


def make_row(term: str, text: str) -> Row:
    option = OPTION.fullmatch(term)
    if not option:
        return Row(term, text)
    flags = tuple(flag for flag in (option["short"], option["long"]) if flag)
    default = f" ({option['default']})" if option["default"] else ""
    return Row(f"{', '.join(flags)} {option['value']}".strip(), text + default, flags,
               option["value"])


def read_rows(lines: list[str]) -> list[Row]:
    gaps = [re.match(r"  \S.*?  +|   +", line) for line in lines]
    column = min((gap.end() for gap in gaps if gap), default=0)
    cells: list[list[str]] = []
    for line, gap in zip(lines, gaps):
        # The widest option may be only one space from its text.
        touches = line.startswith("  -") and line[column - 1:column] == " "
        split = gap.end() if gap else column if touches else len(line)
        term, text = line[:split].strip(), line[split:].strip()
        if term or not cells:
            cells.append([term, text])
        else:
            cells[-1][1] = f"{cells[-1][1]} {text}".strip()
    return [make_row(term, text) for term, text in cells]


def read_blocks(text: str) -> list[str | Table]:
    blocks: list[str | Table] = []
    for paragraph in text.split("\n\n"):
        title = ""
        lines = [line.rstrip() for line in paragraph.splitlines() if line.strip()]
        for indented, group in itertools.groupby(lines, lambda line: line.startswith("  ")):
            run = list(group)
            if indented:
                blocks.append(Table(title, read_rows(run)))
            elif len(run) == 1 and run[0].endswith(":"):
                title = run[0].removesuffix(":")
            else:
                blocks.append("\n".join(run))
    return blocks


def describe(program: Path, *words: str, summary: str = "") -> Command:
    # The defaults that a program shows may follow these.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NICA")}
    text = subprocess.run([str(program), *words, "--help"], check=True, stdout=subprocess.PIPE,
                          text=True, env=environment).stdout
    usage, _, rest = text.partition("\n\n")
    blocks = read_blocks(rest)
    if not summary and blocks and isinstance(blocks[0], str):
        summary = re.split(r"\.(?:\s|$)", blocks[0])[0].replace("\n", " ")
    if not usage.startswith("Usage: ") or not summary:
        raise ValueError(f"the --help of {' '.join((program.name, *words))} must begin with "
                         "'Usage: ', an empty line, and a sentence that says what it does")

    forms = "\n".join(line.strip() for line in usage.removeprefix("Usage: ").splitlines())
    command = Command((program.name, *words), forms, summary, blocks)
    if f"{command.name} COMMAND --help" in text:
        command.subcommands = [describe(program, *words, verb.term, summary=verb.text)
                               for verb in command.verbs()]
    return command
