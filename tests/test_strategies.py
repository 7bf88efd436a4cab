import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count, takewhile

import hypothesis
import pytest

from opconform import DType
from opconform.cases.ops import BASE_OPS
from opconform.cases.scope import Scope
from opconform.cases.traits import TRAITS, case_traits, structure
from opconform.oracles.evaluate import expect
from opconform.oracles.rules import Stance
from opconform.strategies.choices import Plainest
from opconform.strategies.stream import Stream
from opconform.strategies.sweeps import swept_case
from opconform.targets.onnxruntime.adapter import OnnxRuntime
from opconform.targets.torch.adapter import Torch


@cache
def drawn(op, scope=Scope(), chunks=8):  # noqa: B008
    cases = [case for number in range(chunks) for case in Stream(op, 7, scope).chunk(number)]
    expectations = [expect(case, scope.dialect, values=False) for case in cases]
    return [(case, each, case_traits(case, each.facts)) for case, each in zip(cases, expectations, strict=True)]


def swept(op, seed):
    choose = Plainest(Scope())
    return list(takewhile(bool, (swept_case(op, seed, number, choose) for number in count())))


@pytest.mark.parametrize("op", ["select_v2", "gather_elements"])
@pytest.mark.parametrize("scope", [Scope(), Torch.scope, OnnxRuntime.scope], ids=["plain", "torch", "onnxruntime"])
def test_the_shares_of_boundary_cases(op, scope):
    rows = drawn(op, scope)
    assert sum("zero-extent" in traits for _, _, traits in rows) >= 0.1 * len(rows)
    assert sum("rank-5+" in traits for _, _, traits in rows) >= 0.2 * len(rows)
    assert sum(not each.rule and "zero-extent" not in traits for _, each, traits in rows) >= 0.5 * len(rows)
    assert len({structure(case) for case, _, _ in rows}) >= 0.9 * len(rows)


@pytest.mark.parametrize("op", BASE_OPS)
def test_every_op_reaches_every_kind_of_boundary(op):
    valid = [each.facts[0] for _, each, _ in drawn(op, chunks=12) if not each.rule]
    shapes = {tensor.shape for facts in valid for tensor in facts.tensors}
    assert {len(shape) for shape in shapes} >= set(range(op in ("gather_elements", "concat"), 10))
    zeros = {(len(shape), axis) for shape in shapes for axis, extent in enumerate(shape) if extent == 0}
    assert zeros >= {(rank, axis) for rank in range(1, 9) for axis in range(rank)}
    assert {extent for shape in shapes for extent in shape} >= {
        15,
        16,
        17,
        63,
        64,
        65,
        255,
        256,
        257,
        65535,
        65536,
        65537,
    }
    assert {facts.data.dtype for facts in valid} == set(DType)
    assert sum(each.stance is Stance.REFUSE for _, each, _ in drawn(op, chunks=12)) > 150


def test_every_trait_is_reached():
    scope = replace(
        OnnxRuntime.scope, layouts=Torch.scope.layouts, offsets=(0, 1), declared=True, memories=Torch.scope.memories
    )
    reached = {trait for op in OnnxRuntime.ops for _, _, traits in drawn(op, scope, 1) for trait in traits}
    assert reached == TRAITS.keys()


def test_every_broadcast_pattern_of_a_triple_is_swept():
    patterns = {tuple(case.inputs[name].shape for name in case.nodes[0].inputs) for case in swept("select_v2", 7)}
    one_axis = [(1,), (2,), (0,), ()]
    assert sum((c, x, y) in patterns for c in one_axis for x in one_axis for y in one_axis) == 64


def test_graphs_are_valid_and_varied():
    rows = drawn("graph", OnnxRuntime.scope, 2)
    assert all(expect(case).stance is Stance.VALID and 2 <= len(case.nodes) <= 9 for case, _, _ in rows)
    seen = Counter()
    for case, each, traits in rows:
        reads = Counter(name for node in case.nodes for name in node.operands())
        inner = [facts.result for facts in each.facts if facts.node.output in reads]
        seen.update([*case.ops, *traits])
        seen.update(
            {
                "fan-out": max(reads.values()) > 1,
                "0-d": any(not t.rank for t in inner),
                "empty": any(not t.size for t in inner),
            }
        )
    for feature in (*BASE_OPS, "add", "full", "shape", "constant", "computed-parameter", "fan-out", "0-d", "empty"):
        assert seen[feature] >= 5, feature


def test_a_slow_target_gets_the_most_different_cases_first():
    def reached(cases):
        return {trait for case in cases for trait in case_traits(case, expect(case, values=False).facts)}

    plain, slow = (Stream("gather_elements", 1, Scope(), picks=picks).chunk(0)[:6] for picks in (250, 25))
    assert len(reached(slow)) > len(reached(plain))


def test_chunks_depend_on_the_seed_and_the_number():
    def keys(seed, number):
        return [structure(case) for case in Stream("slice", seed, Scope()).chunk(number)]

    assert keys(1, 3) == keys(1, 3)
    assert keys(1, 3) != keys(2, 3)
    assert keys(1, 3) != keys(1, 4)


def test_the_seed_decides_which_part_of_a_long_sweep_a_short_run_gets():
    first, second = ([structure(case) for case in swept("select_v2", seed)] for seed in (1, 2))
    assert sorted(first) == sorted(second)
    assert len(first) > 1000
    assert len(set(first[:24]) & set(second[:24])) < 6


def test_hypothesis_draws_the_first_chunk_and_one_in_ten(monkeypatch):
    sources = set()

    def note(op, choose):
        sources.add((number, type(choose).__name__, hypothesis.currently_in_test_context()))
        return choose.below(2)

    monkeypatch.setattr("opconform.strategies.stream.random_case", note)
    for number in range(21):
        Stream("graph", 1, Scope()).chunk(number)
    assert sources == {(n, "Tape", False) if n % 10 else (n, "Draws", True) for n in range(21)}


@pytest.mark.parametrize("op", ["select_v2", "gather_elements", "slice", "pad", "concat", "graph"])
def test_both_sources_reach_the_same_traits_as_often_and_seldom_repeat(op):
    def counted(*chunks):
        cases = [case for number in chunks for case in Stream(op, 3, OnnxRuntime.scope).chunk(number)]
        assert len({structure(case) for case in cases}) >= 0.9 * len(cases)
        return Counter(trait for case in cases for trait in case_traits(case, expect(case, values=False).facts))

    by_hypothesis, by_tape = counted(30, 40), counted(31, 41)
    assert len(by_tape) > 15
    for trait in TRAITS:
        rarer, commoner = sorted((by_hypothesis[trait], by_tape[trait]))
        assert commoner - rarer <= 4 * (commoner + rarer) ** 0.5, trait
        assert rarer or commoner < 8, trait


def test_a_drawn_chunk_is_the_same_whatever_is_loaded_and_wherever_it_runs(tmp_path):
    (tmp_path / "literals.py").write_text(f"NUMBERS = {list(range(-300, 300))}\n")
    program = (
        "from opconform import Scope; from opconform.strategies.stream import Stream\n"
        "print([Stream(op, 5, Scope()).chunk(0) for op in ('select', 'pad')])"
    )
    plain = {name: value for name, value in os.environ.items() if name != "CI"}
    printed = [
        subprocess.run([sys.executable, "-c", start + program], cwd=tmp_path, env=env, capture_output=True, check=True)
        for start, env in (("", plain), ("import literals\n", {**plain, "CI": "true", "PYTHONHASHSEED": "3"}))
    ]
    assert printed[0].stdout.count(b"Case(") == 500
    assert printed[0].stdout == printed[1].stdout


def test_expand_is_given_a_negative_extent_beside_a_zero_on_new_axes():
    def new_axes(case):
        shape = case.nodes[0].args["shape"]
        return shape[: max(len(shape) - case.inputs["x"].rank, 0)]

    rules = [each.rule.name for case, each, _ in drawn("expand", chunks=24) if {-2, 0} <= set(new_axes(case))]
    assert len(rules) >= 3
    assert set(rules) == {"extent-not-negative"}


@pytest.mark.parametrize(("number", "picks"), [(0, 250), (1, 250), (0, 25)])
@pytest.mark.parametrize("op", ["pad", "graph"])
def test_a_short_run_has_the_first_cases_of_a_longer_one(op, number, picks):
    stream = Stream(op, 3, Scope(), picks=picks)
    whole = list(map(repr, stream.chunk(number)))
    for most in (1, 20, 130):
        assert list(map(repr, stream.chunk(number, most))) == whole[:most]
