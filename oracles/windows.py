"""The ops that move a tensor's edges: slice and pad."""

from collections.abc import Iterator, Mapping

import numpy as np

from opconform.cases.arguments import (
    Axes,
    Choice,
    Data,
    Element,
    PerAxis,
    PerListedAxis,
)
from opconform.cases.declaration import Audience, Edit
from opconform.cases.declaring import op
from opconform.cases.dtypes import Array
from opconform.cases.model import Scalar, Shape, TensorType
from opconform.cases.numbers import smaller_than
from opconform.cases.scope import PAD_MODES
from opconform.cases.traits import NodeFacts
from opconform.cases.windows import slice_positions
from opconform.oracles.rules import EXTENT_NOT_NEGATIVE, Agreed, Rule, Rules, Stance, axis_of

SLICE_LENGTHS = Rule("slice-lengths", "starts, ends, axes and steps have one length", "ONNX Slice-13")
SLICE_DISTINCT = Rule("slice-distinct", "no axis is sliced twice", "ONNX Slice-13: undefined", Stance.UNSPECIFIED)
STEP_NOT_ZERO = Rule("step-not-zero", "no step is 0", "ONNX Slice-13")
SLICE_START_ON_AXIS = Rule(
    "slice-start-on-axis",
    "a backward slice that ends before the axis does not start there too",
    "ONNX Slice-13 keeps the first element; Slice-11 points to NumPy, which keeps none",
    Stance.VALID,
    Agreed.ELEMENTS,
)
PAD_LENGTHS = Rule("pad-lengths", "there is an amount before and after each axis", "ONNX Pad-19")
PAD_HAS_SOURCE = Rule(
    "pad-has-source",
    "edge, reflect and wrap copy from the axis, so some of it must be left",
    "ONNX Pad-19 is silent, numpy.pad does not crop, and implementations refuse",
    Stance.UNSPECIFIED,
    Agreed.SHAPE,
)
PAD_ORDER = Rule(
    "pad-order",
    "no side crops what the other side wraps around to",
    "ONNX's node case test_negative_pad_wrap crops first; torch.nn.functional.pad is silent",
    Stance.VALID,
    Agreed.SHAPE | Agreed.ELEMENTS,
)
REFLECT_WIDTH = Rule(
    "reflect-width",
    "reflection is narrower than what is left of the axis",
    "ONNX Pad-19 is silent, and implementations differ",
    Stance.UNSPECIFIED,
    Agreed.SHAPE | Agreed.ELEMENTS,
)
WRAP_WIDTH = Rule(
    "wrap-width",
    "padding wraps around at most once",
    "torch.nn.functional.pad",
    Stance.VALID,
    Agreed.SHAPE | Agreed.ELEMENTS,
)
CROP_WITHIN = Rule(
    "crop-within", "no side crops more than the axis holds", "torch.nn.functional.pad", Stance.VALID, Agreed.SHAPE
)


def slice_type(rules: Rules, x: TensorType, *, starts: Shape, ends: Shape, axes: Shape, steps: Shape) -> TensorType:
    rules.require(SLICE_LENGTHS, len(starts) == len(ends) == len(axes) == len(steps))
    sliced = [axis_of(rules, axis, x.rank) for axis in axes]
    rules.require(SLICE_DISTINCT, len(set(sliced)) == len(sliced))
    rules.require(STEP_NOT_ZERO, 0 not in steps)
    shape = list(x.shape)
    for axis, start, end, step in zip(sliced, starts, ends, steps, strict=True):
        rules.require(SLICE_START_ON_AXIS, not (step < 0 and max(start, end) < -x.shape[axis] < 0))
        shape[axis] = len(slice_positions(x.shape[axis], start, end, step))
    return TensorType(x.dtype, tuple(shape))


def slice_traits(facts: NodeFacts) -> Iterator[str]:
    args, shape = facts.args, facts.operands[0].shape
    if isinstance(args["steps"], tuple) and any(abs(step) > 1 for step in args["steps"]):
        yield "long-step"
    if facts.result is None:
        return
    for axis, start, end, step in zip(args["axes"], args["starts"], args["ends"], args["steps"], strict=True):
        if max(abs(start), abs(end)) > shape[axis] or step < 0 < start == shape[axis]:
            yield "clamped"
        first, last = (bound + shape[axis] if bound < 0 else bound for bound in (start, end))
        if (last - first) * step < 0:
            yield "reversed-range"


def plainer_slices(facts: NodeFacts) -> Iterator[Edit]:
    """The same slice, written without clamping and from the front; or with less of the axis before it."""
    args, shape = facts.args, facts.operands[0].shape

    def with_entries(at: int, entries: Mapping[str, int]) -> dict[str, Shape]:
        return {key: (*args[key][:at], value, *args[key][at + 1 :]) for key, value in entries.items()}

    for at, axis in enumerate(args["axes"] if facts.result else ()):
        kept = slice_positions(shape[axis], args["starts"][at], args["ends"][at], args["steps"][at])
        plain = {"starts": max(kept.start, 0), "ends": kept.stop if kept.stop >= 0 else -shape[axis] - 1}
        whole = {"starts": 0, "ends": shape[axis], "steps": 1}
        for entries in (plain, *({key: value} for key, value in plain.items()), whole):
            yield Edit(with_entries(at, entries))
        for start in (0, *smaller_than(kept.start)) if 0 < kept.start < kept.stop else ():
            cut, shorter = kept.start - start, list(shape)
            shorter[axis] -= cut
            yield Edit(with_entries(at, {"starts": start, "ends": kept.stop - cut}), {0: tuple(shorter)})


@op(
    "slice",
    x=Data(),
    starts=PerListedAxis("axes", negative="negative-index"),
    ends=PerListedAxis("axes", negative="negative-index"),
    axes=Axes("x"),
    steps=PerListedAxis("axes", negative="negative-step"),
    result_types=slice_type,
    own_traits=slice_traits,
    plainer=plainer_slices,
    plain_arguments={"ends": (3,)},
    audience=Audience.EVERY_TARGET,
    aliases=("StridedSlice", "narrow"),
)
def slice_(x: Array, *, starts: Shape, ends: Shape, axes: Shape, steps: Shape) -> Array:
    """ONNX's clamping: going backwards, a start before the axis keeps element 0."""
    window = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        kept = slice_positions(x.shape[axis], start, end, step)
        window[axis] = slice(kept.start, None if kept.stop < 0 else kept.stop, step) if kept else slice(0)
    return np.asarray(x[tuple(window)])


def pad_type(rules: Rules, x: TensorType, *, before: Shape, after: Shape, mode: str, value: Scalar) -> TensorType:
    rules.require(PAD_LENGTHS, len(before) == len(after) == x.rank)
    shape = tuple(map(sum, zip(x.shape, before, after, strict=True)))
    rules.require(EXTENT_NOT_NEGATIVE, min(shape, default=0) >= 0)
    for extent, first, last in zip(x.shape, before, after, strict=True):
        left, widest = extent + min(first, 0) + min(last, 0), max(first, last)
        rules.require(CROP_WITHIN, left >= 0)
        rules.require(PAD_HAS_SOURCE, mode == "constant" or left > 0 or extent == left == 0)
        if mode != "constant" and widest > 0:
            rules.require(PAD_HAS_SOURCE, left > 0)
            rules.require(REFLECT_WIDTH, mode != "reflect" or widest < left)
            rules.require(PAD_ORDER, mode != "wrap" or left == extent)
            rules.require(WRAP_WIDTH, mode != "wrap" or widest <= extent)
    return TensorType(x.dtype, shape)


def pad_traits(facts: NodeFacts) -> Iterator[str]:
    if facts.result:
        sides = zip(facts.operands[0].shape, facts.args["before"], facts.args["after"], strict=True)
        if any(max(abs(before), abs(after)) >= max(extent, 1) for extent, before, after in sides):
            yield "wide-pad"


@op(
    x=Data(),
    before=PerAxis("x", negative="negative-pad"),
    after=PerAxis("x", negative="negative-pad"),
    mode=Choice(PAD_MODES, other="copying-mode"),
    value=Element(),
    result_types=pad_type,
    own_traits=pad_traits,
    plain_arguments={"before": (0, 1), "after": (0, 1)},
    audience=Audience.EVERY_TARGET,
    aliases=("PadV2", "MirrorPad", "constant_pad_nd"),
)
def pad(x: Array, *, before: Shape, after: Shape, mode: str, value: Scalar) -> Array:
    """One entry per axis, which may be negative; `constant`, `edge`, `reflect` or `wrap`; `value` is a scalar of
    `x`'s dtype.

    Position `i` of the result reads position `i - before` of the input, or what the mode makes of the part that
    cropping leaves.
    """
    shape = tuple(map(sum, zip(x.shape, before, after, strict=True)))
    if mode == "constant" or 0 in shape:
        result = np.full(shape, value, x.dtype)
        kept = [range(max(-first, 0), min(n, n + last)) for n, first, last in zip(x.shape, before, after, strict=True)]
        if all(kept):
            moved = (slice(span.start + first, span.stop + first) for span, first in zip(kept, before, strict=True))
            result[tuple(moved)] = x[tuple(slice(span.start, span.stop) for span in kept)]
        return result
    for axis, (extent, first, last) in enumerate(zip(x.shape, before, after, strict=True)):
        if first or last:
            start, left = max(-first, 0), extent + min(first, 0) + min(last, 0)
            wanted = np.arange(-max(first, 0), left + max(last, 0))
            if mode == "reflect":
                wanted = left - 1 - abs(left - 1 - abs(wanted))
            x = x.take(start + (wanted % left if mode == "wrap" else wanted.clip(0, left - 1)), axis)
    return x
