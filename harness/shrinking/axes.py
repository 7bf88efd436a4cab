"""Moves that drop axes and shorten extents.

An axis runs through a graph: it is axis 1 of an input, axis 0 after a select, and an entry of some `perm`. Each move
takes one such thread and edits every tensor and parameter on it, so that the case stays as valid as it was.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import gcd
from typing import Any

import numpy as np

from opconform.cases.fill import Fill, Pattern
from opconform.cases.model import Case, Node, Shape, Tensor, TensorType
from opconform.cases.traits import NodeFacts
from opconform.oracles.evaluate import Expectation

Axis = tuple[str, int]
Thread = Mapping[str, int]
"""For each tensor that the thread runs through, which of its axes it is."""

_CROPPABLE = 4096
_SHAPED = ("reshape", "expand", "full")


def _links(facts: NodeFacts) -> Iterator[tuple[Axis, Axis]]:
    """Which axis of the result each axis of an input becomes."""
    node, args = facts.node, facts.args
    out, ranks = node.output, [tensor.rank for tensor in facts.operands]
    if node.op in ("reshape", "shape", "dim", "full") or not ranks:
        return
    rank = ranks[0]
    sources: list[int | None] = list(range(rank))
    if node.op in ("select_v2", "add", "expand"):
        longest = facts.result.rank if facts.result else max(*ranks, len(args.get("shape", ())))
        for name, rank in zip(node.inputs, ranks, strict=True):
            yield from (((name, axis), (out, axis + longest - rank)) for axis in range(rank))
        return
    if node.op in ("select", "squeeze") and facts.result:
        gone = {axis % rank for axis in args.get("axes", (args.get("dim"),))}
        sources = [axis for axis in range(rank) if axis not in gone]
    elif node.op == "unsqueeze" and facts.result:
        added, rest = {axis % facts.result.rank for axis in args["axes"]}, iter(sources)
        sources = [None if axis in added else next(rest) for axis in range(facts.result.rank)]
    elif node.op == "transpose" and facts.result:
        sources = [axis % rank for axis in args["perm"]]
    for name, rank in zip(node.inputs, ranks, strict=True):
        yield from (((name, axis), (out, at)) for at, axis in enumerate(sources) if axis is not None and axis < rank)


def _threads(case: Case, expectation: Expectation) -> list[Thread]:
    parent: dict[Axis, Axis] = {}

    def root(axis: Axis) -> Axis:
        while parent.setdefault(axis, axis) != axis:
            axis = parent[axis]
        return axis

    parameters = case.parameter_names()
    for name, tensor in _types(case, expectation).items():
        for axis in range(0 if name in parameters else tensor.rank):
            root((name, axis))
    for facts in expectation.facts:
        if not facts.node.references() or facts.result:
            for source, result in _links(facts):
                parent[root(source)] = root(result)
    threads: dict[Axis, dict[str, int]] = defaultdict(dict)
    for name, axis in list(parent):
        threads[root((name, axis))].setdefault(name, axis)
    return list(threads.values())


def _types(case: Case, expectation: Expectation) -> dict[str, TensorType]:
    return {**case.inputs, **{facts.node.output: facts.result for facts in expectation.facts if facts.result}}


def with_args(case: Case, node: Node, args: Mapping[str, Any]) -> Case:
    """Sets parameters, in the node or in the inputs that hold them. One that another node computes stays."""
    inputs, direct, references = dict(case.inputs), dict(node.args), node.references()
    for key, value in args.items():
        if key not in references:
            direct[key] = value
        elif (held := inputs.get(references[key])) and held.dtype.is_integer:
            inputs[references[key]] = Tensor.of(
                np.array(value, np.int64).astype(held.dtype.storage), constant=held.constant
            )
    return replace(case, inputs=inputs).with_node(replace(node, args=direct))


def _resized(tensor: Tensor, axis: int, extent: int | None, how: str) -> Tensor:
    """With the axis shortened, or dropped. `how` keeps the fill, or the values at the front or at the back."""
    shape = (*tensor.shape[:axis], *(() if extent is None else (extent,)), *tensor.shape[axis + 1 :])
    keep, had = 1 if extent is None else extent, tensor.shape[axis]
    if isinstance(tensor.content, Fill) and (how == "fill" or tensor.size > _CROPPABLE or tensor.rank > 32):
        return replace(tensor, shape=shape)
    if keep > had or not tensor.size:
        return replace(tensor, shape=shape, content=Fill(Pattern.SCATTER))
    start = had - keep if how == "back" else 0
    return replace(tensor, shape=shape, content=tensor.stored().take(range(start, start + keep), axis).tobytes())


def _ways(case: Case) -> tuple[str, ...]:
    if all(
        isinstance(each.content, Fill) and each.content.pattern is not Pattern.SPECIALS for each in case.inputs.values()
    ):
        has_choices = any(node.op in ("select_v2", "gather_elements") for node in case.nodes)
        return ("fill", "front", "back") if has_choices else ("fill",)
    return "front", "back", "fill"


def fewer_axes(case: Case, expectation: Expectation) -> Iterator[Case]:
    types = _types(case, expectation)
    for thread, how in product(_threads(case, expectation), _ways(case)):
        inputs = {
            name: _resized(tensor, thread[name], None, how) if name in thread else tensor
            for name, tensor in case.inputs.items()
        }
        smaller = replace(case, inputs=inputs)
        for facts in expectation.facts:
            node = facts.node
            if declared := node.declared:
                shape = _drop(declared.shape, thread.get(node.output))
                node = replace(node, declared=replace(declared, shape=shape))
            smaller = with_args(smaller, node, _args_without(facts, thread, types))
        yield smaller


def _drop(values: Shape, at: int | None) -> Shape:
    return values if at is None or at < 0 else values[:at] + values[at + 1 :]


def _shifted(axis: int, rank: int, gone: int) -> int:
    """What an axis is called once axis `gone` of `rank` is no more."""
    return axis - (axis > gone) if axis >= 0 else axis + (axis + rank < gone)


def _args_without(facts: NodeFacts, thread: Thread, types: Mapping[str, TensorType]) -> dict[str, Any]:
    node = facts.node
    args = {key: arg for key, arg in facts.args.items() if not isinstance(arg, str)}
    if node.op in _SHAPED:
        if node.output not in thread or "shape" not in args:
            return {}
        rank = facts.result.rank if facts.result else max(len(args["shape"]), facts.operands[0].rank)
        return {"shape": _drop(args["shape"], thread[node.output] - rank + len(args["shape"]))}
    counted_in = node.output if node.op == "unsqueeze" and facts.result else next(iter(node.inputs), "")
    if counted_in not in thread:
        return {}
    gone, rank = thread[counted_in], types[counted_in].rank
    edits: dict[str, Any] = {key: _drop(args[key], gone) for key in args.keys() & {"repeats", "before", "after"}}
    edits |= {key: _shifted(args[key], rank, gone) for key in args.keys() & {"dim", "axis"}}
    for key in args.keys() & {"axes", "perm"}:
        entry = next((at for at, axis in enumerate(args[key]) if axis in (gone, gone - rank)), None)
        edits[key] = tuple(_shifted(axis, rank, gone) for axis in _drop(args[key], entry))
        edits |= {other: _drop(args[other], entry) for other in args.keys() & {"starts", "ends", "steps"}}
    return edits


def smaller_than(number: int) -> list[int]:
    """Bold steps first, then ever more cautious ones, so that a threshold takes a logarithmic number of tries."""
    power = 1 << max(number.bit_length() - 1, 0)
    steps = [1, 2, 3, power, power + 1, *(number - (number >> shift) for shift in range(1, number.bit_length()))]
    return sorted({step for step in steps if step < number})


def shorter_axes(case: Case, expectation: Expectation) -> Iterator[Case]:
    types = _types(case, expectation)
    groups = []
    for thread in _threads(case, expectation):
        by_extent = defaultdict(list)
        for name, axis in thread.items():
            if name in types:
                by_extent[types[name].shape[axis]].append((name, axis))
        for extent, members in by_extent.items():
            groups.append((extent, dict(members)))
            fed = [member for member in members if member[0] in case.inputs]
            groups += [(extent, dict([member])) for member in fed if 1 < len(fed) <= 8]
    for extent, chosen in sorted(groups, key=lambda group: -group[0]):
        for new, how in product(smaller_than(extent) if extent else (1,), _ways(case)):
            yield _with_extent(case, expectation, chosen, new, how)


def _with_extent(case: Case, expectation: Expectation, members: Thread, new: int, how: str) -> Case:
    inputs = {
        name: _resized(tensor, members[name], new, how) if name in members else tensor
        for name, tensor in case.inputs.items()
    }
    case = replace(case, inputs=inputs)
    for facts in expectation.facts:
        node, args = facts.node, facts.args
        if node.op in _SHAPED and node.output in members and facts.result:
            at = members[node.output] - facts.result.rank + len(args["shape"])
            if at >= 0 and args["shape"][at] == facts.result.shape[members[node.output]]:
                case = with_args(case, node, {"shape": (*args["shape"][:at], new, *args["shape"][at + 1 :])})
        elif node.op in ("select", "gather_elements") and node.inputs[0] in members:
            axis, source = args.get("dim", args.get("axis")), facts.operands[0]
            if members[node.inputs[0]] in (axis, axis + source.rank) and isinstance(args.get("index", 0), int):
                case = _indices_within(case, facts, source.shape[axis], new)
    return case


def _indices_within(case: Case, facts: NodeFacts, old: int, new: int) -> Case:
    """Keeps each index on its side of the axis's edges."""

    def moved(index: int) -> int:
        if -old <= index < old:
            return min(max(index, -new), new - 1)
        return index - (old - new) * (1 if index >= 0 else -1)

    node = facts.node
    if node.op == "select":
        return with_args(case, node, {"index": moved(facts.args["index"])})
    indices = case.inputs.get(node.inputs[1])
    if indices is None or indices.dtype not in ("int32", "int64") or not indices.size:
        return case
    if isinstance(fill := indices.content, Fill):
        return case.with_input(
            node.inputs[1], replace(indices, content=replace(fill, low=moved(fill.low), high=moved(fill.high)))
        )
    values = Tensor.of([moved(index) for index in indices.stored().ravel().tolist()], indices.dtype)
    return case.with_input(node.inputs[1], replace(indices, content=values.content))


def smaller_reshapes(case: Case, expectation: Expectation) -> Iterator[Case]:
    """No thread runs through a reshape. Its two sides shrink together, by a common factor, or each is merged."""
    for facts in expectation.facts:
        node = facts.node
        if node.op != "reshape" or node.inputs[0] not in case.inputs or isinstance(shape := facts.args["shape"], str):
            continue
        source = case.inputs[node.inputs[0]]
        for (axis, ours), (at, theirs) in product(enumerate(source.shape), enumerate(shape)):
            common = gcd(ours, theirs) if theirs > 0 and ours else 1
            for left in smaller_than(common)[:12]:
                smaller = case.with_input(node.inputs[0], _resized(source, axis, ours // common * left, "fill"))
                yield with_args(smaller, node, {"shape": (*shape[:at], theirs // common * left, *shape[at + 1 :])})
            if ours == theirs == 0:
                smaller = case.with_input(node.inputs[0], _resized(source, axis, 1, "fill"))
                yield with_args(smaller, node, {"shape": (*shape[:at], 1, *shape[at + 1 :])})
        yield from (case.with_input(node.inputs[0], replace(source, shape=each)) for each in _merged(source.shape))
        yield from (with_args(case, node, {"shape": each}) for each in _merged(shape))
        if facts.result and -1 in shape:
            yield with_args(case, node, {"shape": facts.result.shape})


def _merged(shape: Shape) -> Iterator[Shape]:
    for at in range(len(shape) - 1):
        yield (*shape[:at], max(shape[at] * shape[at + 1], -1), *shape[at + 2 :])
