"""Loads a user's module, and says what to do if that fails."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from opconform.targets.module.calls import imported, load
from opconform.targets.runner import UnavailableError


def loaded(options: Mapping[str, str]) -> ModuleType:
    """From its import path, `module`, or else from its file, `path`."""
    if name := options.get("module"):
        with _explained(name, None):
            return imported(name, options["folder"])
    path = Path(options["path"])
    with _explained(path.name, path):
        module = load(path)
    elsewhere = [entry for entry in sys.path if Path(entry).absolute() != path.parent]
    if any(each is module for each in vars(module).values()) and PathFinder.find_spec(path.stem, elsewhere):
        raise UnavailableError(f"{path.name} imports itself in place of the package {path.stem}; rename the file")
    return module


@contextmanager
def _explained(name: str, path: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        cure = (
            "install it, or add @PATH to use an interpreter that has it"
            if isinstance(error, ImportError)
            else "fix the file"
        )
        where = f" at line {lines[-1]}" if lines else ""
        raise UnavailableError(f"{name} fails to import{where} ({type(error).__name__}: {error}); {cure}") from error
