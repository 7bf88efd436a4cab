"""Loads a user's file of kernels, and watches the calls into it."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from opconform.targets.runner import is_accident

OVERWROTE = "the kernel wrote into an input"


class SameFile:
    """An import hook that gives the loaded module under any other name of its file, such as `package.kernels`."""

    def __init__(self, module: ModuleType, path: Path) -> None:
        self.module, self.path = module, path

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name.rpartition(".")[2] != self.path.stem:
            return None
        found = PathFinder.find_spec(name, path)
        if found and found.origin and os.path.realpath(found.origin) == os.path.realpath(self.path):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self.module


def load(path: Path) -> ModuleType:
    """The file's module, which is executed once in a process."""
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_kernels"
    spec = spec_from_file_location(name, path)
    module = sys.modules[name] = module_from_spec(spec) if spec else ModuleType(name)
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    sys.meta_path.insert(0, SameFile(module, path))
    try:
        # A file edited within a second, to the same size, would otherwise run from stale bytecode.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def imported(name: str, folder: str) -> ModuleType:
    """As `python -m` would find it from that folder."""
    if folder not in sys.path:
        sys.path.insert(0, folder)
    return import_module(name)


def listed_refusals(module: ModuleType) -> tuple[Any, ...]:
    listed = getattr(module, "REFUSALS", Exception)
    return tuple(listed) if isinstance(listed, (list, tuple, set, frozenset)) else (listed,)


def is_refusal(error: BaseException, listed: tuple[type[BaseException], ...]) -> bool:
    return isinstance(error, listed) and not is_accident(error, listed)


def contents(arrays: Sequence[Any]) -> list[object]:
    """What a call must leave as it found it."""
    return [(each.dtype, each.shape, each.tobytes()) for each in arrays]
