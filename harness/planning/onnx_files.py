"""ONNX models as cases: the importer, with the oracle that it asks for. Importing `onnx` is slow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from opconform.cases.dtypes import Array
from opconform.cases.model import Case
from opconform.harness.planning.sizes import Sizes, boundary_sizes, given_sizes, ordinary_sizes, spelled
from opconform.oracles.evaluate import TooLargeError, expect
from opconform.oracles.rules import Stance
from opconform.targets.onnx.importing import models
from opconform.targets.onnx.importing.inputs import fixed_extents, symbols_of
from opconform.targets.onnx.importing.oracle import Evaluation
from opconform.targets.onnx.importing.program import CALLED, Step, read_program
from opconform.targets.onnx.importing.singles import USES
from opconform.targets.onnx.importing.values import InvalidError
from opconform.targets.onnx.importing.walking import Memory, Visit, walk


@dataclass(frozen=True)
class Survey:
    """A model of any size and any ops, cut into a case for each node of ours at each set of sizes."""

    path: Path
    ours: Sequence[Step]
    others: Sequence[Step]
    visits: Mapping[str, Sequence[Visit]]
    """For each set of sizes at which the model is valid, as it is spelled."""
    invalid: Mapping[str, str]
    """For each other set, why it is not."""


def survey(path: Path, dims: Sequence[str]) -> Survey:
    """`dims` are as typed after `--dim`."""
    program, memory = read_program(path), Memory()
    symbols, fixed = symbols_of(program), fixed_extents(program)
    visits: dict[str, Sequence[Visit]] = {}
    reasons: dict[str, str] = {}

    def is_valid(sizes: Sizes) -> bool:
        if (key := spelled(sizes)) not in visits and key not in reasons:
            try:
                visits[key] = walk(program, sizes, _evaluate, memory)
            except InvalidError as error:
                reasons[key] = str(error)
        return key in visits

    wanted = []
    for given in given_sizes(dims, symbols):
        candidates = list(ordinary_sizes(symbols, given, fixed))
        ordinary = next(filter(is_valid, candidates), candidates[0])
        wanted += [ordinary, *boundary_sizes(symbols, given, ordinary)]
    invalid = {spelled(sizes): reasons[spelled(sizes)] for sizes in wanted if not is_valid(sizes)}
    steps = [step for step in program.steps() if CALLED not in step.bodies]
    ours, others = ([step for step in steps if (step.op_type in USES) is tried] for tried in (True, False))
    return Survey(path, ours, others, visits, invalid)


def read_model(path: Path) -> list[tuple[str, Case]]:
    return models.read_model(path, _evaluate)


def cases_from(model: onnx.ModelProto, feeds: Mapping[str, Array], origin: str) -> Case:
    return models.case_from(model, feeds, origin, _evaluate)


def _evaluate(case: Case, *, values: bool) -> Evaluation:
    try:
        expectation = expect(case, values=values)
    except TooLargeError:
        expectation = expect(case, values=False)
    rule = expectation.rule
    return Evaluation(
        expectation.facts,
        expectation.known_types(),
        expectation.values,
        broken_rule=f"{rule.name} ({rule.text})" if rule else "",
        must_refuse=expectation.stance is Stance.REFUSE,
    )
