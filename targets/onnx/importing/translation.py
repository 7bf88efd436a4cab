"""A case under construction, from the nodes of an ONNX model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill
from opconform.cases.model import (
    Case,
    ForeignDTypeError,
    Node,
    Presentation,
    Spelling,
    Tensor,
    TensorType,
)
from opconform.cases.ops import OPS
from opconform.targets.onnx.importing.oracle import Evaluation, Oracle


def tensor_of(proto: onnx.TensorProto, *, constant: bool = False) -> Tensor:
    if proto.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError(f"tensor {proto.name}: its data is in another file; save the model as one file")
    try:
        return Tensor.of(onnx.numpy_helper.to_array(proto), constant=constant)
    except ForeignDTypeError as error:
        raise ValueError(f"tensor {proto.name}: opconform lacks the dtype {error}") from error
    except (TypeError, KeyError, ValueError) as error:
        raise ValueError(f"tensor {proto.name}: is malformed ({error})") from error


def needed_part(whole: Case) -> Case:
    """A model asks for each of its inputs, even one that it does not read or that became a parameter's value."""
    needed = whole.pruned()
    inputs = {name: tensor for name, tensor in whole.inputs.items() if name in needed.inputs or not tensor.constant}
    return replace(needed, inputs=inputs)


@dataclass(frozen=True)
class Source:
    """An ONNX node."""

    inputs: Sequence[str]
    attributes: Mapping[str, Any]
    outputs: Sequence[str]

    @property
    def output(self) -> str:
        return self.outputs[0]

    def input(self, position: int) -> str:
        return self.inputs[position] if position < len(self.inputs) else ""


class Translation:
    def __init__(self, inputs: dict[str, Tensor], names: Collection[str], oracle: Oracle) -> None:
        """`names` are all those in the model."""
        self.inputs, self.names, self.oracle = inputs, names, oracle
        self.nodes: list[Node] = []
        self.aliases: dict[str, str] = {}
        self.spelling = Spelling.PLAIN
        self.indices: set[str] = set()
        """The inputs that came with no values, and were given some that are in range."""

    def source(self, node: onnx.NodeProto) -> Source:
        """The model's next node, once its names are checked."""
        inputs = [self.aliases.get(name, name) for name in node.input]
        defined = {"", *self.aliases, *self.inputs, *self._made()}
        if undefined := [name for name in inputs if name not in defined]:
            raise ValueError(f"reads {undefined[0]!r}, which nothing before it makes")
        for at, name in enumerate(node.output):
            if name in defined or name in node.output[:at]:
                raise ValueError(f"its output {name!r} is already the name of a tensor")
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        return Source(inputs, attributes, tuple(node.output))

    def _made(self) -> set[str]:
        return {name for node in self.nodes for name in node.outputs}

    def finish(self, outputs: Sequence[str], presentation: Presentation) -> Case:
        """With every node, needed or not, and with one output for each of the model's."""
        made, kept = self._made(), list[str]()
        for output in outputs:
            name = self.aliases.get(output, output)
            if name not in made and name not in self.inputs:
                raise ValueError(f"graph: nothing makes its output {output!r}")
            if name in kept or name in self.inputs:  # Each output of a case comes from a node of its own.
                source, name = name, self.fresh(f"{output}_copy")
                self.emit("reshape", [source], name, shape=self.type_of(source).shape)
            kept.append(name)
        return Case(self.inputs, tuple(self.nodes), tuple(kept), presentation)

    def emit(self, op: str, inputs: Sequence[str], *outputs: str, **args: Any) -> None:
        expected = len(inputs) if OPS[op].variadic else len(OPS[op].inputs)
        if not all(inputs) or len(inputs) < max(expected, 1):
            raise ValueError("lacks an input")
        if len(inputs) > expected:
            raise ValueError("has too many inputs")
        self.nodes.append(Node(op, tuple(inputs), args, "").with_outputs(outputs))

    def fresh(self, stem: str) -> str:
        unused = Case(self.inputs, tuple(self.nodes), ()).fresh_names(stem)
        return next(name for name in unused if name not in self.names)

    def type_of(self, name: str) -> TensorType:
        if name in self.inputs:
            return self.inputs[name]
        evaluation = self._evaluated(name)
        if name not in evaluation.types:
            raise ValueError(f"follows an invalid {evaluation.facts[-1].node.op}; cut the model off after that")
        return evaluation.types[name]

    def _evaluated(self, name: str) -> Evaluation:
        return self.oracle(Case(self.inputs, tuple(self.nodes), (name,)).pruned(), values=False)

    def value(self, name: str) -> Any:
        """The values of an input or of a computed tensor, for a parameter that we cannot leave to run time."""
        values = self._evaluated(name).values
        if name not in values:
            raise ValueError(f"its parameter {name!r} cannot be computed")
        return values[name]

    def _given(self, name: str) -> Any:
        if name in self.inputs and isinstance(self.inputs[name].content, Fill):
            raise ValueError(f"its parameter {name!r} has no value; put test data in test_data_set_0/ beside the model")
        return self.value(name)

    def number(self, name: str) -> int:
        if (array := self._given(name)).size != 1 or not np.isfinite(array.item()):
            raise ValueError(f"its parameter {name!r} is not one number")
        return int(array.item())

    def integers(self, node: Source, position: int, attribute: str = "") -> tuple[int, ...] | None:
        if attribute in node.attributes:
            return tuple(map(int, node.attributes[attribute]))
        if not node.input(position):
            return None
        name = node.input(position)
        array = self._given(name)
        if array.dtype.kind != "i" or array.ndim != 1:
            raise ValueError(f"its parameter {name!r} is not a list of integers")
        return tuple(array.tolist())

    def parameter(self, node: Source, position: int, attribute: str = "", default: Any = None) -> Any:
        """Written into the node if it is constant, and left as a tensor if it is fed or computed."""
        values, name = self.integers(node, position, attribute), node.input(position)
        if values is None:
            if default is None:
                raise ValueError("lacks an input")
            self.spelling = Spelling.SHORT
            return default
        if attribute in node.attributes or (name in self.inputs and self.inputs[name].constant):
            return values
        held = self.type_of(name)
        return name if held.dtype is DType.INT64 and held.rank == 1 else values
