"""A project's own settings, from `[tool.opconform]` in its `pyproject.toml`."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pydantic import TypeAdapter

from opconform.cases.documents import Many, Table, parse_toml, read_bytes, validate
from opconform.cases.errors import InputError
from opconform.harness.planning.op_files import OpFile, load_op_files
from opconform.harness.planning.spec import TargetSpec, parse_spec

SHIPPED = Path(__file__).resolve().parents[2] / "suites"


class _Settings(Table):
    targets: Many[str] = ()
    regressions: str = "regressions"
    known: Many[str] = ()
    ops: Many[str] = ()


@dataclass(frozen=True)
class Project:
    folder: Path
    targets: tuple[str, ...]
    regressions: Path
    known: tuple[Path, ...]
    op_files: tuple[Path, ...] = ()

    def load_ops(self, extra: Sequence[Path]) -> tuple[OpFile, ...]:
        """This comes before any case or known failure is read, since those may name the user's ops."""
        return load_op_files([*self.op_files, *extra])

    def specs(self, typed: Sequence[str]) -> list[TargetSpec]:
        """The targets given, or else the project's, or else those that the package itself can bring."""
        if typed:
            specs = [parse_spec(each) for each in dict.fromkeys(typed)]
        else:
            installed = ["torch", "onnxruntime"] if find_spec("torch") else ["onnxruntime"]
            specs = [parse_spec(each, self.folder) for each in dict.fromkeys(self.targets or installed)]
        return specs

    def regression_files(self) -> list[Path]:
        folders = dict.fromkeys(folder.resolve() for folder in (self.regressions, SHIPPED / "regressions"))
        return [path for folder in folders for path in case_files(folder)]


def case_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() == ".json" and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def find_project(start: Path | None = None) -> Project:
    """From the nearest `pyproject.toml` that has our table; without one, the defaults, in the current folder."""
    start = (start or Path()).absolute()
    if not (path := settings_file(start)):
        return Project(start, (), start / _Settings().regressions, ())
    folder, table = path.parent, parse_toml(read_bytes(path), path)["tool"]["opconform"]
    settings = validate(TypeAdapter(_Settings), table, f"{path}: [tool.opconform]")
    if (folder / settings.regressions).is_file():
        raise InputError(f"{path}: [tool.opconform]: regressions: should name a folder, not a file")
    known, op_files = (tuple(folder / each for each in paths) for paths in (settings.known, settings.ops))
    return Project(folder, settings.targets, folder / settings.regressions, known, op_files)


def settings_file(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (path := folder / "pyproject.toml").is_file() and b"opconform" in (content := read_bytes(path)):
            tools = parse_toml(content, path).get("tool")
            if isinstance(tools, dict) and "opconform" in tools:
                return path
    return None
