"""What the readers and writers of our files share: size limits, format versions, error wording and atomic writes."""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomllib
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from opconform.cases.errors import InputError, choices_hint

T = TypeVar("T")

FORMAT = 1
MAX_FILE_BYTES = 64 * 2**20


class Table(BaseModel):
    """A table that users type: a key may be in any letter case, and a misspelt one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        table = unique_keys((folded(key), value) for key, value in given.items())
        for key in table:
            if key not in keys:
                raise ValueError(f"unknown field {key!r}: {choices_hint(key, keys)}")
        return table


def folded(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


def one_of(what: str, choices: Callable[[], Iterable[str]]) -> BeforeValidator:
    """Takes a word in any letter case, and suggests the right one for a wrong one."""

    def check(given: Any) -> Any:
        if isinstance(given, str) and folded(given) not in choices():
            raise ValueError(f"unknown {what} {given!r}: {choices_hint(given, choices())}")
        return folded(given)

    return BeforeValidator(check)


Many = Annotated[tuple[T, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])]
"""A list, or one item standing for a list of one."""


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from error
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


def unique_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{key!r} is given twice")
        table[key] = value
    return table


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_json(content: bytes | str, origin: object) -> Any:
    return _parse(lambda: json.loads(content, object_pairs_hook=unique_keys), "JSON", origin)


def parse_toml(content: bytes, origin: object) -> Any:
    return _parse(lambda: tomllib.loads(content.decode("utf-8-sig")), "TOML", origin)


def _parse(load: Callable[[], Any], language: str, origin: object) -> Any:
    try:
        return load()
    except UnicodeDecodeError as error:
        raise InputError(f"{origin}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    except RecursionError as error:
        raise InputError(f"{origin}: nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{origin}: not valid {language}, or cut short: {error}") from error


def validate(model: TypeAdapter[T], document: Any, origin: object) -> T:
    """The document as `model`, or an error that gives the file, the field and the cause."""
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{origin}: format: {version} is newer than this opconform reads ({FORMAT}); upgrade opconform"
        )
    try:
        return model.validate_python(document)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] in ("model_type", "dataclass_type", "dict_type"):
            cause = "should be a table of named fields"
        elif first["type"] == "tuple_type":
            cause = "should be a list"
        raise InputError(f"{origin}: {field + ': ' if field else ''}{cause}") from error


def write_atomically(path: Path, content: str | bytes, *, replace: bool = True) -> None:
    """Readers see all of the file or none of it. With `replace` off, a file that is there raises `FileExistsError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        (os.replace if replace else os.link)(partial, path)
    finally:
        partial.unlink(missing_ok=True)
