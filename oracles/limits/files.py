"""Reads a user's own limit profile from TOML."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StrictInt, TypeAdapter

from opconform.cases.documents import Many, Pattern, Table, one_of, parse_toml, validate
from opconform.cases.errors import InputError
from opconform.cases.ops import SHAPE_OPS, TENSOR_OPS
from opconform.cases.schema import MAX_OPERANDS, MAX_RANK, DTypeName
from opconform.oracles.limits.model import Answer, AnyRule, Condition, DTypes, Limit, Measure, Profile, Side

_Op = Annotated[str, one_of("op", lambda: [*TENSOR_OPS, *SHAPE_OPS])]
_Beyond = Annotated[Answer, one_of("answer", lambda: [Answer.REJECT, Answer.EITHER])]
_Count = Annotated[StrictInt, Field(ge=0, lt=2**63)]
_MEASURES = {
    "max_rank": Measure.RANK,
    "max_extent": Measure.EXTENT,
    "max_elements": Measure.ELEMENTS,
    "max_bytes": Measure.BYTES,
    "max_operands": Measure.OPERANDS,
}


class _RuleTable(Table):
    name: str = Field(min_length=1)
    ops: Many[_Op] = ()
    on: Annotated[Side, one_of("side", lambda: list(Side))] = Side.BOTH
    dtypes: Many[DTypeName] | None = None
    non_empty: bool | None = None
    max_rank: Annotated[_Count, Field(lt=MAX_RANK)] | None = None
    max_extent: _Count | None = None
    max_elements: _Count | None = None
    max_bytes: _Count | None = None
    max_operands: Annotated[_Count, Field(lt=MAX_OPERANDS)] | None = None
    beyond: _Beyond = Answer.REJECT
    beyond_if_empty: _Beyond | None = None
    reason: Pattern = ""
    source: str = ""
    revision: str = ""


class _LimitsFile(Table):
    format: Literal[1] = 1
    name: str = ""
    source: str = ""
    revision: str = ""
    ops: Many[_Op] = Field(min_length=1)
    rule: list[_RuleTable] = Field(min_length=1, max_length=1000)


def parse_profile(content: bytes, path: Path) -> Profile:
    file = validate(TypeAdapter(_LimitsFile), parse_toml(content, path), path)
    rules = [_rule(table, file, path, f"{path}: rule[{at}]") for at, table in enumerate(file.rule)]
    if len({rule.name for rule in rules}) < len(rules):
        raise InputError(f"{path}: rule: two rules have the same name")
    return Profile(file.name or path.stem, file.ops, tuple(rules))


def _rule(table: _RuleTable, file: _LimitsFile, path: Path, where: str) -> AnyRule:
    kinds = ["dtypes", "non_empty", *_MEASURES]
    given = [key for key in kinds if getattr(table, key) is not None and getattr(table, key) is not False]
    if len(given) != 1:
        raise InputError(f"{where}: a rule has exactly one of {', '.join(kinds)}")
    if strays := [op for op in table.ops if op not in file.ops]:
        raise InputError(f"{where}.ops: {strays[0]} is not among the file's ops; add it there")
    source, revision = table.source or file.source or path.name, table.revision or file.revision
    common = (table.name, source, revision, table.beyond, table.reason, table.ops)
    if table.dtypes is not None:
        return DTypes(*common, allowed=table.dtypes)
    if table.non_empty:
        return Condition(
            *common, text="no tensor is empty", holds=lambda facts: all(each.size for each in facts.tensors)
        )
    return Limit(
        *common,
        measure=_MEASURES[given[0]],
        maximum=getattr(table, given[0]),
        side=table.on,
        beyond_if_empty=table.beyond_if_empty,
    )
