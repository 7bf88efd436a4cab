"""A whole model as a tree of steps: each graph, with the subgraphs and functions that its nodes run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from opconform.cases.documents import read_bytes
from opconform.cases.dtypes import Array
from opconform.cases.errors import InputError
from opconform.targets.onnx.importing.models import check_opset, fed_inputs, parse
from opconform.targets.onnx.importing.weights import Weights
from opconform.targets.onnx.lowering import DOMAINS

MOST_BYTES = 2**31
"""Protobuf's own limit."""
MOST_NODES = 200_000
MOST_DEPTH = 32
CALLED = ""
"""Where a step keeps the body of the function that it calls. No attribute has this name."""

_Attributes = Mapping[str, onnx.AttributeProto]


@dataclass(frozen=True, eq=False)
class Step:
    """One node. A node of a function is a step of its own for each call."""

    name: str
    node: onnx.NodeProto
    op_type: str
    """With its domain, unless that is ONNX's own."""
    opsets: Mapping[str, int]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    bodies: Mapping[str, "Body"]
    captured: tuple[str, ...]
    """What its subgraphs read from outside."""
    form: tuple[object, ...]
    """The same for nodes that differ only in names."""

    def inner(self) -> Iterator["Step"]:
        for body in self.bodies.values():
            for step in body.steps:
                yield step
                yield from step.inner()


@dataclass(frozen=True)
class Body:
    inputs: tuple[str, ...]
    stored: Mapping[str, onnx.TensorProto | onnx.SparseTensorProto]
    steps: Sequence[Step]
    outputs: tuple[str, ...]
    stated: Mapping[str, onnx.ValueInfoProto]
    captured: tuple[str, ...]


@dataclass(frozen=True)
class Program:
    body: Body
    fed: Sequence[onnx.ValueInfoProto]
    test_data: Mapping[str, Array]
    weights: Weights

    def steps(self) -> list[Step]:
        return [each for step in self.body.steps for each in (step, *step.inner())]


def read_program(path: Path) -> Program:
    model, weights = _load(path), Weights(path)
    try:
        if not model.graph.node:
            raise ValueError("has no nodes; is it an ONNX model?")
        check_opset(model)
        body = _Reader(model, weights).body(model.graph, _opsets(model), "", {}, 0)
        _check_closed(body, "graph")
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    fed = fed_inputs(model)
    tensors = [(at, info.name) for at, info in enumerate(fed) if info.type.HasField("tensor_type")]
    files = {name: path.parent / "test_data_set_0" / f"input_{at}.pb" for at, name in tensors}
    return Program(body, fed, {name: _test_data(file) for name, file in files.items() if file.is_file()}, weights)


def _load(path: Path) -> onnx.ModelProto:
    try:
        if path.stat().st_size >= MOST_BYTES:
            raise InputError(f"{path}: larger than ONNX's limit of 2 GiB; save the model with external data")
        if not path.is_file():
            raise InputError(f"{path}: not a file; name one ONNX model")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: not an ONNX model but a Git LFS pointer to one; run `git lfs pull`")
    model: onnx.ModelProto = parse(onnx.ModelProto(), content, path)
    return model


def _test_data(path: Path) -> Array:
    try:
        return Weights(path).read(parse(onnx.TensorProto(), read_bytes(path), path))
    except (TypeError, KeyError, ValueError) as error:
        raise InputError(f"{path}: holds no tensor, or a malformed one") from error


def _check_closed(body: Body, what: str) -> None:
    if body.captured:
        raise ValueError(f"{what}: reads {body.captured[0]!r}, which no earlier node makes; is it sorted?")


def _opsets(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    if not all(isinstance(each.domain, str) and 0 <= each.version < 2**31 for each in owner.opset_import):
        raise ValueError("opset_import: is damaged")
    return {"" if each.domain in DOMAINS else each.domain: each.version for each in owner.opset_import}


class _Reader:
    def __init__(self, model: onnx.ModelProto, weights: Weights) -> None:
        self._weights, self._count = weights, 0
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}

    def body(
        self,
        graph: onnx.GraphProto | onnx.FunctionProto,
        opsets: Mapping[str, int],
        prefix: str,
        given: _Attributes,
        depth: int,
    ) -> Body:
        """`given` holds the attributes of the call, inside a function."""
        if depth > MOST_DEPTH:
            raise ValueError(f"its functions and subgraphs call themselves, or lie more than {MOST_DEPTH} deep")
        stored: dict[str, onnx.TensorProto | onnx.SparseTensorProto] = {}
        stated = {info.name: info for info in graph.value_info}
        if isinstance(graph, onnx.GraphProto):
            for tensor in graph.initializer:
                self._weights.check(tensor)
                stored[tensor.name] = tensor
            stored |= {each.values.name: each for each in graph.sparse_initializer}
            stated |= {info.name: info for info in graph.output}
            inputs, outputs = (tuple(info.name for info in infos) for infos in (graph.input, graph.output))
        else:
            inputs, outputs = tuple(graph.input), tuple(graph.output)
        steps = [self._step(node, at, opsets, prefix, given, depth) for at, node in enumerate(graph.node)]
        return Body(inputs, stored, steps, outputs, stated, _captured({*inputs, *stored}, steps, outputs))

    def _step(
        self, node: onnx.NodeProto, at: int, opsets: Mapping[str, int], prefix: str, given: _Attributes, depth: int
    ) -> Step:
        self._count += 1
        if self._count > MOST_NODES:
            raise ValueError(f"past the limit of {MOST_NODES:,} nodes, with those of each call of a function")
        node = _bound(node, given)
        name = f"{prefix}{node.name or f'{node.op_type}#{at}'}"
        if any(isinstance(text, bytes) for text in (node.op_type, node.domain, *node.input, *node.output)):
            raise ValueError(f"{name}: has a name that is not UTF-8 text; the file is damaged")
        op_type = node.op_type if node.domain in DOMAINS else f"{node.domain}.{node.op_type}"
        bodies, captured = {}, list[str]()
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            passed = {each.name: each for each in (*function.attribute_proto, *node.attribute)}
            bodies[CALLED] = self.body(function, {**opsets, **_opsets(function)}, f"{name} > ", passed, depth + 1)
            _check_closed(bodies[CALLED], f"function {op_type}")
        for each in () if function else node.attribute:
            if each.HasField("t"):
                self._weights.check(each.t)
            if each.HasField("g"):
                bodies[each.name] = self.body(each.g, opsets, f"{name} > {each.name} > ", given, depth + 1)
                captured += bodies[each.name].captured
        inputs, outputs = tuple(node.input), tuple(node.output)
        attributes = () if op_type == "Constant" else sorted(each.SerializeToString() for each in node.attribute)
        form = op_type, *opsets.items(), tuple(map(bool, inputs)), tuple(map(bool, outputs)), *attributes
        return Step(name, node, op_type, opsets, inputs, outputs, bodies, tuple(dict.fromkeys(captured)), form)


def _bound(node: onnx.NodeProto, given: _Attributes) -> onnx.NodeProto:
    """With the call's attributes in place of references to them."""
    if not any(each.ref_attr_name for each in node.attribute):
        return node
    bound = onnx.NodeProto()
    bound.CopyFrom(node)
    del bound.attribute[:]
    for each in node.attribute:
        if source := given.get(each.ref_attr_name) if each.ref_attr_name else each:
            bound.attribute.append(source)
            bound.attribute[-1].name = each.name
    return bound


def _captured(given: Collection[str], steps: Sequence[Step], outputs: Sequence[str]) -> tuple[str, ...]:
    defined, captured = {"", *given}, []
    for step in steps:
        captured += [name for name in (*step.inputs, *step.captured) if name not in defined]
        defined.update(step.outputs)
    return tuple(dict.fromkeys([*captured, *(name for name in outputs if name not in defined)]))
