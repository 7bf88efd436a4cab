"""Makes a reproducer's source stand alone, so that it runs the very code that the worker ran.

A target's `calls.py` holds its calls into the implementation. The runner imports them, and so does the reproducer's
template. The modules are read and not imported, since the parent may not have the implementation.
"""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_DIRECTIVE = re.compile(r"  # type: ignore\[[\w-]+\]")


@dataclass(frozen=True)
class _Import:
    origin: str
    """Empty for `import name`."""
    name: str
    """With its `as`, if it has one."""
    binds: str


@dataclass(frozen=True)
class _Definition:
    text: str
    binds: frozenset[str]
    reads: frozenset[str]


def standalone(source: str) -> str:
    """`source`, with the definitions that it imports from opconform, and those that they need, written out.

    An import that it does not use is left out, so one template can list what any of its variants needs.
    """
    tree, lines = ast.parse(source), source.splitlines()
    imports = list(_imports(tree))
    hoisted = {at for each in tree.body if _is_import(each) for at in range(each.lineno - 1, each.end_lineno or 0)}
    rest = re.sub(r"\n{4,}", "\n\n\n", "\n".join(line for at, line in enumerate(lines) if at not in hoisted))
    return _joined([*_written_out(_used(imports, _reads(tree))), rest.strip("\n")])


def definitions(module: str, *names: str) -> str:
    """What `from module import names` would give, as source."""
    return _joined(_written_out([_Import(module, name, name) for name in names]))


def _written_out(imports: Collection[_Import]) -> list[str]:
    outside: set[_Import] = set()
    gathered = list(dict.fromkeys(_gathered(imports, outside)))
    names = [name for each in gathered for name in each.binds]
    assert len(names) == len(set(names)), f"two modules define one of {names}"
    return [_import_lines(outside), *(each.text for each in gathered)]


def _gathered(imports: Collection[_Import], outside: set[_Import]) -> Iterator[_Definition]:
    """The definitions behind our own imports, each after those that it needs. Other imports go to `outside`."""
    outside.update(each for each in imports if not _is_ours(each))
    for module in dict.fromkeys(each.origin for each in imports if _is_ours(each)):
        own_imports, defined = _read(module)
        needed = {each.binds for each in imports if each.origin == module}
        while more := {name for each in defined if each.binds & needed for name in each.reads} - needed:
            needed |= more
        read_anywhere = {name for each in defined for name in each.reads}
        for_their_effect = {each.binds for each in own_imports} - read_anywhere
        yield from _gathered(_used(own_imports, needed | for_their_effect), outside)
        yield from (each for each in defined if each.binds & needed)


@cache
def _read(module: str) -> tuple[list[_Import], list[_Definition]]:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(module)
    source = Path(spec.origin).read_text(encoding="utf-8")
    tree, lines = ast.parse(source), source.splitlines()
    # A definition has the comments and decorators above it, and the docstring below it.
    starts = [(0, tree.body[0])]
    for before, statement in zip(tree.body, tree.body[1:], strict=False):
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            starts.append((before.end_lineno or 0, statement))
    ends = [start for start, _ in starts[1:]] + [len(lines)]
    defined = [
        _Definition(_DIRECTIVE.sub("", "\n".join(lines[start:end]).strip("\n")), _binds(statement), _reads(statement))
        for (start, statement), end in zip(starts, ends, strict=True)
        if not _is_import(statement)
    ]
    return list(_imports(tree)), defined


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_ours(each: _Import) -> bool:
    return each.origin.startswith("opconform.")


def _imports(tree: ast.Module) -> Iterator[_Import]:
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = str(statement.module) if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                yield _Import(origin, ast.unparse(alias), alias.asname or alias.name.partition(".")[0])


def _used(imports: list[_Import], names: Collection[str]) -> list[_Import]:
    return [each for each in imports if each.binds in names]


def _reads(tree: ast.AST) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


def _binds(statement: ast.stmt) -> frozenset[str]:
    match statement:
        case ast.FunctionDef() | ast.ClassDef():
            return frozenset([statement.name])
        case ast.Assign():
            return frozenset(name for target in statement.targets for name in _reads(target))
        case ast.AnnAssign():
            return _reads(statement.target)
    return frozenset()


def _import_lines(imports: Collection[_Import]) -> str:
    """The standard library's, then the others."""
    lines = {each.name: f"import {each.name}" for each in sorted(imports, key=repr) if not each.origin}
    for origin in sorted({each.origin for each in imports if each.origin}):
        names = sorted(each.name for each in imports if each.origin == origin)
        lines[f"{origin} from"] = f"from {origin} import {', '.join(names)}"
    standard = [line for key, line in lines.items() if re.split("[. ]", key)[0] in sys.stdlib_module_names]
    others = [line for line in lines.values() if line not in standard]
    return "\n\n".join("\n".join(group) for group in (standard, others) if group)


def _joined(texts: list[str]) -> str:
    """Constants stand together, and all else apart."""
    source, follows_constant = "", False
    for text in filter(None, texts):
        is_constant = isinstance(ast.parse(text).body[0], ast.Assign) and "\n\n" not in text
        source += ("\n" if is_constant and follows_constant else "\n\n\n") + text
        follows_constant = is_constant
    return source.lstrip("\n") + "\n"
