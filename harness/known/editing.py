"""Changes a user's file of known failures as text, so that its comments and layout stay."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from opconform.cases.documents import read_bytes, write_atomically
from opconform.cases.errors import InputError
from opconform.harness.known.entries import Entry, parse_entries

_HEADER = re.compile(r"""^[ \t]*\[\[[ \t]*["']?failure["']?[ \t]*\]\]""", re.MULTILINE | re.IGNORECASE)
_VERSIONS = re.compile(r"""^([ \t]*versions[ \t]*=[ \t]*)(["']).*?\2""", re.MULTILINE | re.IGNORECASE)
_BOM = "\ufeff"


class KnownFile:
    """Each change reads the file afresh, since probing takes minutes and the user may be editing it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read()

    def _read(self) -> None:
        content = read_bytes(self.path) if self.path.exists() else b"format = 1\n"
        self.entries = parse_entries(content, self.path)
        text = content.decode()
        self._mark, self._text = _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)

    def add(self, entry: dict[str, Any], fixture: Path) -> str:
        """Appends the entry, and gives the name that it got."""
        self._read()
        relative = Path(os.path.relpath(fixture.resolve(), self.path.resolve().parent)).as_posix()
        names = (fixture.stem if number == 1 else f"{fixture.stem}-{number}" for number in count(1))
        name = next(each for each in names if all(each != old.name for old in self.entries))
        fields = {"name": name, **{key: each for key, each in entry.items() if key != "when"}, "fixture": relative}
        lines = ["[[failure]]", *toml_lines(fields)]
        for when in entry["when"]:
            lines += ["[[failure.when]]", *toml_lines(when)]
        self._write(self._text + after_a_blank_line(self._text, lines))
        return name

    def remove(self, names: Collection[str]) -> None:
        """Comments above and below an entry stay, since they may be about its neighbours."""
        self._read()
        head, *tables = self._parts()
        kept = [_tail(text) if each.name in names else text for each, text in zip(self.entries, tables, strict=True)]
        self._write("".join([head, *kept]), [each for each in self.entries if each.name not in names])

    def set_versions(self, name: str, versions: str) -> None:
        self._read()
        head, *tables = self._parts()
        entries = list(self.entries)
        for at, entry in enumerate(entries):
            if entry.name == name:
                tables[at] = _VERSIONS.sub(lambda found: found[1] + _toml(versions), tables[at], count=1)
                entries[at] = entry.with_versions(versions)
        self._write("".join([head, *tables]), entries)

    def _parts(self) -> list[str]:
        """What comes before the first entry, and then the text of each."""
        starts = [0]
        for header in _HEADER.finditer(self._text):
            if _is_whole(self._text[starts[-1] : header.start()]):  # Or it stands inside a string.
                starts.append(header.start())
        if len(starts) - 1 != len(self.entries):
            raise self._cannot_edit()
        return [self._text[start:end] for start, end in pairwise([*starts, len(self._text)])]

    def _write(self, text: str, meant: Sequence[Entry] | None = None) -> None:
        if not _is_whole(text):
            raise self._cannot_edit()
        entries = parse_entries(text.encode(), self.path)
        if meant is not None and entries != list(meant):
            raise self._cannot_edit()
        write_atomically(self.path.resolve(), self._mark + text)
        self.entries, self._text = entries, text

    def _cannot_edit(self) -> InputError:
        return InputError(f"{self.path}: left as it is, since only entries that are [[failure]] tables can be edited")


def _is_whole(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _tail(table: str) -> str:
    """The comments after an entry's last field."""
    lines = table.split("\n")
    end = len(lines)
    while lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    while not _is_whole("\n".join([*lines[:end], ""])):  # The last lines of a string may look like comments.
        end += 1
    return "\n".join(lines[end:]).lstrip("\r\n")


def after_a_blank_line(text: str, lines: Sequence[str]) -> str:
    """What to append to a file's text, with the line ends that it has."""
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = "" if not text or text.endswith(2 * newline) else newline if text.endswith("\n") else 2 * newline
    return gap + newline.join([*lines, ""])


def toml_lines(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {_toml(each)}" for key, each in table.items()]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # JSON's scalars and lists are TOML's too.
