"""Read a TOML file so that a mistake in it is named by file, line and key."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Table = dict[str, Any]

MISTAKES = ValueError, TypeError, AttributeError


class DescriptionError(Exception):
    """A description cannot be used. The message names the file and the cause."""


class _Mistake(Exception):
    def __init__(self, keys: tuple[str, ...], cause: str) -> None:
        self.keys = keys
        self.cause = cause


@contextmanager
def under(*keys: str) -> Iterator[None]:
    """Whatever goes wrong inside is a mistake in the value of these nested keys."""
    try:
        yield
    except _Mistake as inner:
        raise _Mistake(keys + inner.keys, inner.cause) from inner
    except KeyError as error:
        missing = keys if keys[-1:] == error.args else keys + error.args
        raise _Mistake(missing, "missing") from error
    except MISTAKES as error:
        raise _Mistake(keys, str(error)) from error


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, 1)
    if close:
        return f"did you mean '{close[0]}'?"
    return f"the choices are {', '.join(known) or 'none'}"


def refuse_unknown(table: Table, known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise _Mistake((key,), f"unknown key; {suggestion(key, known)}")


def _line_of(text: str, keys: tuple[str, ...]) -> int:
    """Of the innermost key that is there. The parser keeps no positions, so this searches."""
    position = 0
    for key in keys:
        pattern = rf"""(?:^|[\[{{,.])[ \t]*["']?({re.escape(key)})["']?[ \t]*[=.\]]"""
        if found := re.compile(pattern, re.MULTILINE).search(text, position):
            position = found.end(1)
    return text.count("\n", 0, position) + 1


@contextmanager
def reading(path: Path) -> Iterator[Table]:
    """Gives the document, and turns what goes wrong with it into a DescriptionError."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise DescriptionError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise DescriptionError(f"cannot read {path}: {error.strerror}") from error
    except tomllib.TOMLDecodeError as error:
        advice = "; the file has a no-break space" if "\N{NO-BREAK SPACE}" in text else ""
        raise DescriptionError(f"{path}: {error}{advice}") from error
    try:
        with under():
            yield document
    except _Mistake as mistake:
        keys = mistake.keys
        place = f"{path}:{_line_of(text, keys)}: {'.'.join(keys)}" if keys else path
        raise DescriptionError(f"{place}: {mistake.cause}") from mistake
