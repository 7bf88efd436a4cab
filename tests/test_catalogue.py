"""What every op in the catalogue must have, and what generic code must not."""

import ast
import re
from math import inf
from pathlib import Path

import pytest

from opconform.cases.ops import OPS, SHAPE_OPS, TENSOR_OPS, declaration
from opconform.cases.scope import Scope
from opconform.harness.findings.shrinking.reducer import reduce
from opconform.oracles.evaluate import expect
from opconform.oracles.plain import plain_case
from opconform.reports.op_table import op_table
from opconform.strategies.recipes import RECIPES
from opconform.strategies.stream import Stream
from tests.kernels import CORRECT

ROOT = Path(__file__).parent.parent
SEARCHED = [*TENSOR_OPS, *SHAPE_OPS]


@pytest.mark.parametrize("op", OPS)
def test_an_op_has_a_valid_plain_case_and_a_row_in_the_docs(op):
    assert expect(plain_case(op)).rule is None
    assert f"`{OPS[op]}`" in (ROOT / "docs" / "ops.md").read_text()
    assert op in SHAPE_OPS or declaration(op).summary


def test_the_table_of_ops_is_up_to_date():
    assert (ROOT / "docs" / "ops.md").read_text() == op_table(), "run make generated"


@pytest.mark.parametrize("op", SEARCHED)
def test_an_op_has_a_recipe(op):
    """`test_claims.py` sees that it has a claim."""
    assert op in RECIPES


@pytest.mark.parametrize("op", SEARCHED)
def test_the_reducer_shrinks_an_ops_largest_cases(op):
    """Every case with a result that is not empty stands for a failure, so little may be left."""

    def elements(case):
        return sum(tensor.size for tensor in case.inputs.values()) + sum(
            result.size for result in expect(case, values=False).facts[0].results
        )

    def fails(case):
        expectation = expect(case, values=False)
        return not expectation.rule and all(tensor.size for tensor in expectation.facts[0].operands)

    cases = [case for case in Stream(op, 1, Scope(invalid=False)).chunk(1) if fails(case) and elements(case) < 5000]
    for case in sorted(cases, key=elements)[-3:]:
        small, finished = reduce(
            case, lambda each: expect(each, values=False), lambda some: next(filter(fails, some), None), inf
        )
        assert finished
        assert elements(small) <= (6 if op in TENSOR_OPS else elements(case)), (case, small)


def test_generic_code_names_no_op():
    """Words such as `shape` and `dim` also name other things, so those are looked for only beside `.op`."""
    plain_words = {"shape", "dim", "add", "full", "slice", "select", "split", "pad"}
    named = []
    for path in (path for folder in ("cases", "harness", "reports") for path in (ROOT / folder).rglob("*.py")):
        lines = path.read_text().splitlines()
        for node in ast.walk(ast.parse("\n".join(lines))):
            is_name = isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in OPS
            if is_name and (node.value not in plain_words or re.search(r"\bops?\b", lines[node.lineno - 1])):
                named.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert not named


def test_a_module_gets_a_newer_op_only_if_it_asks(opconform, write):
    newer = [op for op, each in TENSOR_OPS.items() if each.audience.name == "ON_REQUEST"]
    module = CORRECT + "".join(f"\ndef {op}(*args): return np.zeros(9)" for op in newer)
    run = ("run", "--target", "k.py", "--seed", 1, "--examples", 20)
    write("k.py", f"{module}\nOPS = []")
    unasked = opconform(*run)
    (left_out,) = re.findall("Left out unless --op names it: (.*)", unasked.out)
    assert (unasked.status, set(re.findall(r"\w+", left_out)) >= set(newer)) == (0, True), unasked
    named, listed = newer[::2], newer[1::2]
    assert {each["ops"][0] for each in opconform(*run, *(f"--op={op}" for op in named)).findings} == set(named)
    write("k.py", f"{module}\nOPS = {listed}")
    assert {each["ops"][0] for each in opconform(*run).findings} == set(listed)
