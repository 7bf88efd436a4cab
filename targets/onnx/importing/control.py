"""Follows If, Loop and Scan into their subgraphs."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from opconform.targets.onnx.importing.program import Body, Step
from opconform.targets.onnx.importing.values import (
    Calculator,
    Computation,
    Held,
    Origin,
    Type,
    Unknown,
    UnknownError,
    Value,
)

MOST_ROUNDS = 64
_MOST_STEPS = 500_000
"""At one set of sizes. Past it no loop goes round again, since loops inside loops multiply."""

Scope = ChainMap[str, Held | None]
_Operands = Sequence[Held | None]


class Walker(Protocol):
    calculator: Calculator
    taken: int

    def body(self, body: Body, given: _Operands, outer: Scope, *, certain: bool) -> list[Held]: ...

    def skip(self, steps: Sequence[Step], why: str) -> None: ...


def _number(walker: Walker, held: Held | None) -> Any:
    """None if it cannot be computed."""
    if not isinstance(held, Value) or held.type is None or held.type.size != 1:
        return None
    try:
        return walker.calculator.content(held).item()
    except UnknownError:
        return None


def _is_sure(held: Held | None) -> bool:
    return held is None or (isinstance(held, Value) and held.is_fixed and not held.varies)


def _chosen_by(held: Held, choosers: _Operands) -> Held:
    """A result that other values of the condition or the count might have changed."""
    values = [each for each in (held, *choosers) if isinstance(each, Value)]
    if not isinstance(held, Value):
        return held
    varies = held.varies or any(each.varies or each.origin is Origin.INPUTS for each in values[1:])
    return replace(held, origin=max(each.origin for each in values), varies=varies)


def _opaque(held: Type, like: Value, why: str) -> Value:
    return Value(held, Origin.INPUTS, Computation.done(Unknown(why)), varies=like.varies)


def _if(walker: Walker, step: Step, operands: _Operands, scope: Scope, certain: bool) -> Sequence[Held]:
    """Where the inputs' values choose, both branches are followed."""
    if set(step.bodies) != {"else_branch", "then_branch"} or len(operands) != 1:
        return [Unknown(f"it follows {step.name}, which is malformed")] * len(step.outputs)
    condition, branches = operands[0], (step.bodies["else_branch"], step.bodies["then_branch"])
    if _is_sure(condition) and (taken := _number(walker, condition)) is not None:
        return walker.body(branches[bool(taken)], (), scope, certain=certain)
    both = [walker.body(branch, (), scope, certain=False) for branch in branches]
    return [_either(walker, step, condition, pair) for pair in zip(*both, strict=False)]


def _either(walker: Walker, step: Step, condition: Held | None, pair: Sequence[Held]) -> Held:
    first, second = pair
    why = f"it follows {step.name}, whose condition cannot be computed"
    if isinstance(first, Value) and isinstance(second, Value) and first.type and first.type == second.type:
        if not isinstance(condition, Value):
            return _opaque(first.type, first, why)
        origin = max(condition.origin, first.origin, second.origin)
        source = Computation([condition, first, second], lambda got: [got[1 + bool(got[0].any())]], (), origin)
        return Value(first.type, origin, source, varies=first.varies or second.varies)
    taken = _number(walker, condition)
    return Unknown(why) if taken is None else _chosen_by(pair[bool(taken)], [condition])


def _scalar(number: np.generic) -> Value:
    array = np.asarray(number)
    return Value(Type.of(array), Origin.EXTENTS, Computation.done([array]))


def _loop(walker: Walker, step: Step, operands: _Operands, scope: Scope, certain: bool) -> Sequence[Held]:
    body = step.bodies.get("body")
    if body is None or len(operands) < 2 or len(body.outputs) < len(operands) - 1:
        return [Unknown(f"it follows {step.name}, which is malformed")] * len(step.outputs)
    trips, condition, *carried = operands
    count, going = _number(walker, trips) if trips else float("inf"), condition or _scalar(np.True_)
    choosers, rounds, start = [trips, condition], list[Sequence[Held]](), [going, *carried]
    while (goes_on := _number(walker, going) if condition else True) is None or count is None or len(rounds) < count:
        if goes_on is not None and not goes_on:
            break
        is_known = goes_on is not None and count is not None
        if rounds and (not is_known or len(rounds) >= MOST_ROUNDS or walker.taken > _MOST_STEPS):
            walker.skip(list(step.inner()), f"only the first rounds of a Loop are followed, at most {MOST_ROUNDS}")
            total = _number(walker, trips) if condition is None or going is start[0] else None
            return _unfinished(step, start[1:], rounds, total)
        certain = certain and is_known and all(map(_is_sure, choosers))
        going, *made = walker.body(body, [_scalar(np.int64(len(rounds))), going, *carried], scope, certain=certain)
        carried, choosers = [*made[: len(carried)]], [*choosers, going if condition else None]
        rounds.append(made)
    scans = [_stacked(step, [each[at] for each in rounds]) for at in range(len(carried), len(body.outputs) - 1)]
    return [_chosen_by(each or Unknown(f"{step.name} is malformed"), choosers) for each in (*carried, *scans)]


def _common_type(values: _Operands) -> Type | None:
    types = {each.type if isinstance(each, Value) else None for each in values}
    return types.pop() if len(types) == 1 else None


def _stacked(step: Step, parts: Sequence[Held]) -> Held:
    values = [each for each in parts if isinstance(each, Value)]
    if (part := _common_type(parts)) is None:
        return Unknown(f"it follows {step.name}, which ran no round or whose rounds differ in shape")
    whole, origin = Type(part.element, (len(parts), *part.shape)), max(each.origin for each in values)
    source = Computation(values, lambda got: [np.stack(got)], [whole], origin)
    return Value(whole, max(origin, Origin.EXTENTS), source, varies=any(each.varies for each in values))


def _unfinished(step: Step, start: _Operands, rounds: Sequence[Sequence[Held]], total: int | None) -> list[Held]:
    """A shape that no round has changed is taken to stay."""
    why, results = f"it follows {step.name}, whose last round was not reached", list[Held]()
    for at, last in enumerate(rounds[-1]):
        steady = _common_type([*start[at : at + 1], *(each[at] for each in rounds)])
        if steady and at >= len(start):
            steady = Type(steady.element, (total, *steady.shape)) if total else None
        results.append(_opaque(steady, last, why) if steady and isinstance(last, Value) else Unknown(why))
    return results


def _scan(walker: Walker, step: Step, operands: _Operands, scope: Scope, certain: bool) -> Sequence[Held]:
    """Every round has the same shapes, so one is followed. The results are left to shape inference."""
    attributes = {each.name: each for each in step.node.attribute}
    count = attributes["num_scan_inputs"].i if "num_scan_inputs" in attributes else 0
    if "body" not in step.bodies or not 0 < count <= len(operands) or step.opsets[""] < 9:
        walker.skip(list(step.inner()), "it is inside a Scan that is malformed, or older than opset 9")
        return ()
    axes = attributes["scan_input_axes"].ints if "scan_input_axes" in attributes else [0] * count
    why, given = "it depends on values that change with each round of a Scan", list[Held | None]()
    for held, axis in zip(operands, [*[None] * (len(operands) - count), *axes], strict=False):
        if not isinstance(held, Value) or held.type is None:
            given.append(held)
            continue
        shape = list(held.type.shape)
        if axis is not None and (not -len(shape) <= axis < len(shape) or not shape.pop(axis)):
            return ()
        given.append(_opaque(Type(held.type.element, tuple(shape)), held, why))
    walker.body(step.bodies["body"], given, scope, certain=certain)
    return ()


CONTROL: dict[str, Callable[[Walker, Step, _Operands, Scope, bool], Sequence[Held]]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
}
"""Each gives the node's results, or none to leave them to shape inference."""
