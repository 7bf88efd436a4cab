"""Follows a model at one set of sizes, and gives a case for each node of ours that it reaches."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import onnx

from opconform.cases.model import Case
from opconform.targets.onnx.importing import others, singles
from opconform.targets.onnx.importing.control import CONTROL, Scope
from opconform.targets.onnx.importing.inputs import fed_values
from opconform.targets.onnx.importing.oracle import Oracle
from opconform.targets.onnx.importing.program import CALLED, Body, Program, Step
from opconform.targets.onnx.importing.singles import USES, FedParameterError, Single, Use
from opconform.targets.onnx.importing.values import (
    Calculator,
    Computation,
    Held,
    InvalidError,
    Origin,
    Type,
    Unknown,
    UnknownError,
    Value,
)

_MOST_STEERING = 16
"""Elements of a tensor that shape inference may want to read, such as a list of axes."""
_KINDS = onnx.AttributeProto
_NUMBERS = {_KINDS.INT: np.int64, _KINDS.INTS: np.int64, _KINDS.FLOAT: np.float32, _KINDS.FLOATS: np.float32}


@dataclass(frozen=True)
class Visit:
    """A node of ours, as one set of sizes reaches it."""

    step: Step
    case: Case | None
    """Nodes that are alike share the very object."""
    why: str = ""
    """Why there is no case."""
    varies: bool = False
    """Whether its shapes or parameters may depend on the values of the model's inputs."""
    folds: bool = False
    """Whether its result is the same in every call with these sizes."""


@dataclass
class Memory:
    """What was worked out for one node, which serves every node like it, at any sizes."""

    singles: dict[object, Single] = field(default_factory=dict)
    types: dict[object, Sequence[Type | None]] = field(default_factory=dict)


def walk(program: Program, sizes: Mapping[str, int], oracle: Oracle, memory: Memory) -> list[Visit]:
    """Raises an `InvalidError`, which names the node, if the model is not valid at these sizes."""
    walker = _Walker(program, sizes, oracle, memory)
    fed = fed_values(program, sizes)
    walker.body(program.body, [fed.get(name) for name in program.body.inputs], ChainMap(), certain=True)
    return walker.visits


class _Walker:
    def __init__(self, program: Program, sizes: Mapping[str, int], oracle: Oracle, memory: Memory) -> None:
        self._weights, self._sizes, self._oracle, self._memory = program.weights, sizes, oracle, memory
        self.calculator, self.visits, self.taken = Calculator(), list[Visit](), 0

    def body(self, body: Body, given: Sequence[Held | None], outer: Scope, *, certain: bool) -> list[Held]:
        """`certain` says that every call with these sizes runs it."""
        own: dict[str, Held | None] = dict.fromkeys(("", *body.inputs))
        own |= {name: self._stored(tensor) for name, tensor in body.stored.items()}
        own |= {name: held for name, held in zip(body.inputs, given, strict=False) if held}
        scope = outer.new_child(own)
        for step in body.steps:
            self.taken += 1
            results = self._results(step, scope, certain=certain)
            for at, name in enumerate(step.outputs):
                held = results[at] if at < len(results) else Unknown(f"{step.name} has too many outputs")
                if name:
                    own[name] = self._as_stated(held, body.stated.get(name)) if isinstance(held, Unknown) else held
        return [scope[name] or Unknown(f"nothing gives {name!r}") for name in body.outputs]

    def skip(self, steps: Sequence[Step], why: str) -> None:
        self.visits += [Visit(step, None, why) for step in steps if step.op_type in USES]

    def _stored(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Held:
        if any(extent < 0 for extent in tensor.dims):
            return Unknown("a stored tensor that it needs has a negative extent")
        if isinstance(tensor, onnx.SparseTensorProto):
            held = Type(tensor.values.data_type, tuple(tensor.dims))
            return Value(held, Origin.LITERAL, Computation.done(Unknown("it needs the values of a sparse tensor")))
        held = Type(tensor.data_type, tuple(tensor.dims))
        return Value(held, Origin.LITERAL, Computation((), lambda _: [self._read(tensor)], [held]))

    def _read(self, tensor: onnx.TensorProto) -> Any:
        try:
            return self._weights.read(tensor)
        except (TypeError, KeyError, ValueError) as error:
            raise UnknownError(f"the tensor {tensor.name!r} that it needs is malformed") from error

    def _as_stated(self, unknown: Unknown, info: onnx.ValueInfoProto | None) -> Held:
        """What we cannot work out, the model may state."""
        stated = others.stated_type(info, self._sizes) if info else None
        return Value(stated, Origin.INPUTS, Computation.done(unknown)) if stated else unknown

    def _results(self, step: Step, scope: Scope, *, certain: bool) -> Sequence[Held]:
        operands = [scope[name] for name in step.inputs]
        if CALLED in step.bodies:
            return self.body(step.bodies[CALLED], operands, ChainMap(), certain=certain)
        if step.op_type == "Identity" and operands and operands[0]:
            return [operands[0]]
        if step.op_type == "Constant":
            return [self._constant(step)]
        named = {name: held for name in (*step.inputs, *step.captured) if (held := scope[name])}
        if step.op_type not in CONTROL:
            self.skip(list(step.inner()), f"it is inside a {step.op_type}")
        elif results := CONTROL[step.op_type](self, step, operands, scope, certain):
            return results
        if unknown := next((held for held in named.values() if isinstance(held, Unknown)), None):
            self.skip([step], unknown.why)
            return [unknown] * len(step.outputs)
        values = {name: held for name, held in named.items() if isinstance(held, Value)}
        varies = any(value.varies for value in values.values()) or (step.op_type in USES and _is_steered(step, values))
        try:
            made = self._ours(step, values, varies) if step.op_type in USES else self._other(step, values, varies)
            return [_from_extents(step, values, each) for each in made] if step.op_type in ("Shape", "Size") else made
        except InvalidError as error:
            if certain and not varies:
                raise InvalidError(f"{step.name} ({step.op_type}): {error}") from error
            why = f"{step.name} is not valid with these sizes and input values: {error}"
            self.skip([step], why)
        except UnknownError as error:
            why = f"it follows a {step.op_type} whose shape is not known: {error}"
        return [Unknown(why)] * len(step.outputs)

    def _constant(self, step: Step) -> Held:
        for each in step.node.attribute:
            if each.name in ("value", "sparse_value"):
                return self._stored(each.t if each.name == "value" else each.sparse_tensor)
            if dtype := _NUMBERS.get(each.type):
                array = np.array(onnx.helper.get_attribute_value(each), dtype)
                return Value(Type.of(array), Origin.LITERAL, Computation.done([array]))
        return Unknown("it follows a Constant that holds no numbers")

    def _ours(self, step: Step, values: Mapping[str, Value], varies: bool) -> Sequence[Held]:
        operands = [values.get(name) for name in step.inputs]
        try:
            tensors = singles.stand_ins(step, operands, self.calculator)
        except UnknownError as error:
            self.skip([step], str(error))
            return self._other(step, values, varies, error if isinstance(error, FedParameterError) else None)
        key = step.form, tensors, tuple(map(operands.index, operands))
        if (single := self._memory.singles.get(key)) is None:
            single = self._memory.singles[key] = singles.single(step, tensors, self._oracle)
        origin = _origin(values)
        folds = origin <= Origin.EXTENTS or step.op_type == "Shape"
        self.visits.append(Visit(step, single.case, single.why, varies, folds))
        if not single.types:
            return self._other(step, values, varies, is_open=single.is_open)

        def run(contents: Sequence[Any]) -> Sequence[Any]:
            named = dict(zip(values, contents, strict=True))
            return singles.computed(step, [named.get(name) for name in step.inputs], self._oracle)

        source = Computation(list(values.values()), run, single.types, origin)
        if step.op_type.startswith("Scatter"):  # However many places it writes, its result is shaped as its data.
            varies = values[step.inputs[0]].varies
        return [Value(each, origin, source, at, varies) for at, each in enumerate(single.types)]

    def _other(
        self,
        step: Step,
        values: Mapping[str, Value],
        varies: bool,
        unknowable: UnknownError | None = None,
        *,
        is_open: bool = False,
    ) -> Sequence[Held]:
        """Where types do not tell the results' shapes, it is run, unless there is a reason not to."""
        if others.schema_in(step) is None:
            raise UnknownError("ONNX does not define the op, and the model states no shape for it")
        origin = Origin.INPUTS if others.is_random(step) else _origin(values)
        types: Sequence[Type | None] = [None]
        with suppress(InvalidError) if is_open else nullcontext():
            types = self._inferred(step, values)
        source = Computation(list(values.values()), partial(_evaluated, step, list(values)), types, origin)
        if not all(types):
            if unknowable:
                raise unknowable
            types, varies = list(map(Type.of, self.calculator.results(source))), varies or origin is Origin.INPUTS
        made = (Value(each, origin, source, at, varies) for at, each in enumerate(types))
        return [next(made) if name else Unknown("") for name in step.outputs]

    def _inferred(self, step: Step, values: Mapping[str, Value]) -> Sequence[Type | None]:
        types = {name: value.type for name, value in values.items()}
        if not all(types.values()):
            return [None for name in step.outputs if name]
        known = {}
        for name, value in values.items():
            if value.is_fixed and value.type and value.type.size <= _MOST_STEERING and len(value.type.shape) <= 1:
                known[name] = self.calculator.content(value)
        reads = (*step.inputs, *step.captured)
        key = step.form, *((types.get(name), known[name].tobytes() if name in known else None) for name in reads)
        if key not in self._memory.types:
            self._memory.types[key] = others.inferred(step, types, known)
        return self._memory.types[key]


def _evaluated(step: Step, names: Sequence[str], contents: Sequence[Any]) -> Sequence[Any]:
    return others.evaluated(step, dict(zip(names, contents, strict=True)))


def _origin(values: Mapping[str, Value]) -> Origin:
    return max([Origin.EXTENTS, *(value.origin for value in values.values())])


def _is_steered(step: Step, values: Mapping[str, Value]) -> bool:
    """Whether the node's shapes depend on contents that come from the model's inputs."""
    needed = (name for at, name in enumerate(step.inputs) if singles.use_of(step, at) in (Use.PARAMETER, Use.SEARCHED))
    return any(values[name].origin is Origin.INPUTS for name in needed if name in values)


def _from_extents(step: Step, values: Mapping[str, Value], result: Held) -> Held:
    """Shape and Size need nothing of their input's contents."""
    source = next((each.type for each in values.values()), None)
    if isinstance(result, Unknown) or source is None:
        return result
    ends = {each.name: each.i for each in step.node.attribute}
    content = source.size if step.op_type == "Size" else source.shape[ends.get("start") : ends.get("end")]
    return replace(result, origin=Origin.EXTENTS, source=Computation.done([np.array(content, np.int64)]))
