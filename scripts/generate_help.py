"""Writes man pages, completion and the command-line reference from the programs' --help."""

import argparse
import gzip
import shutil
from pathlib import Path

from help import bash, man, markdown
from help.description import describe


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    parser.add_argument("share", type=Path, help="the build's share folder")
    parser.add_argument("reference", type=Path, help="the Markdown file to write")
    parser.add_argument("programs", type=Path, nargs="+")
    arguments = parser.parse_args()

    # Programs with commands come first.
    programs = sorted(map(describe, arguments.programs),
                      key=lambda program: (not program.subcommands, not program.verbs()))
    commands = [command for program in programs for command in (program, *program.subcommands)]
    ikernels = sorted(description.parent.name for description in
                      Path(__file__).parent.glob("../hw/ikernels/*/ikernel.toml"))

    pages = emptied(arguments.share / "man/man1")
    for command in commands:
        related = command.subcommands or [main for main in programs[:1] if main is not command]
        text = man.page(command, arguments.version, related)
        (pages / f"{man.page_name(command)}.1.gz").write_bytes(
            gzip.compress(text.encode(), mtime=0))

    completions = emptied(arguments.share / "bash-completion/completions")
    for program in programs:
        (completions / program.name).write_text(bash.script(program, ikernels))

    arguments.reference.write_text(markdown.reference(commands))


if __name__ == "__main__":
    main()
