"""A case: a small graph, its inputs, and how it is presented to a target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from opconform.cases.arguments import Data, Number, ShapeValue
from opconform.cases.dtypes import Array, DType, Word, from_storage, to_storage
from opconform.cases.fill import Fill, fill_bytes
from opconform.cases.ops import OPS
from opconform.cases.source import Pastable, call_of

Shape = tuple[int, ...]
Scalar = bool | int | float | complex

MAX_ELEMENTS = 2**26
"""The most elements that we make values for in one case. Limit decisions need no values, and are not bound by it."""


class Dialect(Word):
    """Whose rules say which cases are valid."""

    ONNX = "onnx"
    TORCH = "torch"
    TOSA = "tosa"
    TENSORFLOW = "tensorflow"


@dataclass(frozen=True)
class TensorType:
    dtype: DType
    shape: Shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


class GuessedType(TensorType):
    """Stands for the result type of a node that has none, since it or an earlier node breaks a rule."""

    def __eq__(self, other: object) -> bool:
        return TensorType(self.dtype, self.shape) == other

    __hash__ = TensorType.__hash__


class Memory(Word):
    """How one input lies in memory."""

    PLAIN = "plain"
    """As the presentation's layout says."""
    CHANNELS_LAST = "channels-last"
    """Axis 1 is the innermost."""
    SWAPPED = "swapped"
    """The last two axes have changed places, as in a transposed matrix."""
    PERMUTED = "permuted"
    """Axis 0 is the innermost."""
    STEPPED = "stepped"
    """It is every second slice, along axis 0, of a larger tensor."""
    WINDOW = "window"
    """Its rows are the middles of longer rows."""
    OFFSET = "offset"
    """It is compact, and starts one element past an aligned address."""
    BROADCAST = "broadcast"
    """Each axis along which no element changes has a stride of 0."""
    SHARED = "shared"
    """It is the very buffer of the first earlier input that is equal to it."""


@dataclass(frozen=True, repr=False)
class Tensor(Pastable, TensorType):
    content: bytes | Fill = field(default_factory=Fill)
    """Row-major elements, or the fill that makes them when they are first needed."""
    constant: bool = False
    """Baked into the model, not fed at run time."""
    memory: Memory = Memory.PLAIN

    @classmethod
    def of(cls, values: Any, dtype: DType | None = None, *, constant: bool = False) -> "Tensor":
        """From an array or, given a dtype, from nested lists of numbers."""
        array = np.asarray(values) if dtype is None else to_storage(values, dtype)
        return cls(dtype or dtype_of(array), array.shape, array.tobytes(), constant)

    def __repr__(self) -> str:
        if isinstance(self.content, Fill) or not self.dtype.is_integer or not self.size or self.is_placed:
            return call_of(self)
        constant = ", constant=True" if self.constant else ""
        return f"Tensor.of({self.stored().tolist()}, DType.{self.dtype.name}{constant})"

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape)

    @property
    def is_placed(self) -> bool:
        """Whether it has a memory order of its own."""
        return self.memory is not Memory.PLAIN

    def to_bytes(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else fill_bytes(self.content, self.dtype, self.size)

    def stored(self) -> Array:
        """A read-only array in plain NumPy: bfloat16 comes as its uint16 bits."""
        return np.ndarray(self.shape, self.dtype.storage, self.to_bytes())

    def array(self) -> Array:
        """A read-only array of the true dtype; bfloat16 is that of `ml_dtypes`."""
        return np.ndarray(self.shape, self.dtype.numpy, self.to_bytes())

    def numbers(self) -> Array:
        """A read-only array that plain NumPy can do arithmetic on: bfloat16 comes as float32."""
        return from_storage(self.stored(), self.dtype)


class ForeignDTypeError(ValueError):
    """An array's dtype is none of the 15."""


_BY_NUMPY = {dtype.storage: dtype for dtype in DType if dtype is not DType.BFLOAT16}


def dtype_of(array: Array) -> DType:
    if dtype := _BY_NUMPY.get(array.dtype):
        return dtype
    if array.dtype.name == DType.BFLOAT16:
        return DType.BFLOAT16
    raise ForeignDTypeError(str(array.dtype))


@dataclass(frozen=True, repr=False)
class Node(Pastable):
    op: str
    inputs: tuple[str, ...]
    args: Mapping[str, Any]
    """The op's parameters. An int or a tuple of ints may instead be the name of the tensor that holds it."""
    output: str
    declared: TensorType | None = None
    """The result type that the model states, where that overrides the true one."""
    more_outputs: tuple[str, ...] = ()

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of all of its results. `output` is the first."""
        return (self.output, *self.more_outputs)

    def with_outputs(self, names: Sequence[str]) -> "Node":
        return replace(self, output=names[0], more_outputs=tuple(names[1:]))

    def references(self) -> dict[str, str]:
        """The parameters that are fed or computed, each with the name of its tensor."""
        named = {}
        for key, arg in self.args.items():
            if isinstance(arg, str) and OPS[self.op].params[key].rank is not None:
                named[key] = arg
        return named

    def operands(self) -> tuple[str, ...]:
        """Every tensor that the node reads."""
        return (*self.inputs, *self.references().values())


class Layout(Word):
    """How fed inputs lie in memory."""

    CONTIGUOUS = "contiguous"
    STRIDED = "strided"
    TRANSPOSED = "transposed"


class Extents(Word):
    """What the model says about the shapes of its fed inputs."""

    STATIC = "static"
    SYMBOLIC = "symbolic"
    """Each extent above 1 is a symbol, and equal extents share one."""
    DYNAMIC = "dynamic"
    """Only ranks are stated."""
    UNRANKED = "unranked"


class Spelling(Word):
    """Which of the equivalent ways to write a node a lowering takes."""

    PLAIN = "plain"
    SHORT = "short"
    """Optional operands and attributes are left out where their default says the same."""
    OTHER = "other"
    """The less common form: int32 parameters, Pad's `axes`, Reshape's 0 for "as the input"."""


@dataclass(frozen=True)
class Presentation:
    """Choices that must not change the result. A target ignores those that it has no notion of."""

    opset: int = 19
    optimize: bool = False
    layout: Layout = Layout.CONTIGUOUS
    extents: Extents = Extents.STATIC
    spelling: Spelling = Spelling.PLAIN
    offset: int = 0
    """How many elements past an aligned address each buffer starts."""
    forms: tuple[str, ...] = ()
    """Other legal ways to write the nodes of one op, each as `OP.WORD`, in sorted order. A lowering names the words."""
    threaded: bool = False
    """Whether the implementation may use several threads."""

    def forms_of(self, op: str) -> list[str]:
        """The words for one op."""
        return [word for owner, _, word in (form.partition(".") for form in self.forms) if owner == op]


PLAIN = Presentation()


@dataclass(frozen=True)
class Original:
    """The ONNX model that a case was read from. Ask `files.original_model` for it: an edit leaves this behind."""

    model: bytes = field(repr=False)
    fingerprint: str
    """Of the model and of the case as it was read."""


@dataclass(frozen=True, repr=False)
class Case(Pastable):
    inputs: Mapping[str, Tensor]
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    presentation: Presentation = PLAIN
    preceded_by: tuple["Case", ...] = ()
    """Cases that must run first in the same worker, or in the same batch, for this one to fail."""
    original: Original | None = field(default=None, repr=False)
    earlier_calls: tuple["Case", ...] = ()
    """Made first, on the same prepared model or kernel. They may be refused, and their results must stay as given."""

    @property
    def ops(self) -> tuple[str, ...]:
        return tuple({node.op: None for node in self.nodes})

    def fed(self) -> dict[str, Tensor]:
        """The inputs that are given at run time."""
        return {name: tensor for name, tensor in self.inputs.items() if not tensor.constant}

    def calls(self) -> tuple["Case", ...]:
        """Each call of its sequence as a case by itself. Its own is the last."""
        if self.stands_alone:
            return (self,)
        return (*self.earlier_calls, replace(self, earlier_calls=(), preceded_by=()))

    @property
    def stands_alone(self) -> bool:
        """Whether nothing has to run before it."""
        return not (self.preceded_by or self.earlier_calls)

    def layouts(self) -> dict[str, str]:
        """How each input lies in memory, in the words that `buffers.laid_out` takes."""
        common = self.presentation.layout
        return {name: (each.memory if each.is_placed else common).value for name, each in self.inputs.items()}

    def data_names(self) -> list[str]:
        """The inputs whose values only move, as against conditions, indices, parameters and shape values."""
        steering = self.parameter_names()
        for node in self.nodes:
            roles = OPS[node.op].roles(node.inputs)
            steering.update(name for role, name in roles if not isinstance(role, Data) or isinstance(role, ShapeValue))
        return [name for name in self.inputs if name not in steering]

    def parameter_names(self) -> set[str]:
        """The tensors that nodes read as parameters."""
        return {name for node in self.nodes for name in node.references().values()}

    def number_names(self) -> set[str]:
        """The tensors whose one value decides a result's shape."""
        roles = (pair for node in self.nodes for pair in OPS[node.op].roles(node.inputs))
        return {name for role, name in roles if isinstance(role, Number)}

    def static_args(self, node: Node) -> dict[str, Any]:
        """The node's parameters, with those held by inputs read out. Computed ones stay as names."""
        args = dict(node.args)
        for key, name in node.references().items():
            if name in self.inputs:
                args[key] = as_parameter(self.inputs[name].stored())
        return args

    def with_input(self, name: str, tensor: Tensor) -> "Case":
        return replace(self, inputs={**self.inputs, name: tensor})

    def with_node(self, node: Node) -> "Case":
        """With `node` in place of the one that has the same output."""
        return replace(self, nodes=tuple(node if old.output == node.output else old for old in self.nodes))

    def pruned(self) -> "Case":
        """Without the nodes and inputs that no output needs."""
        needed = set(self.outputs)
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                needed.update(node.operands(), node.outputs)
        inputs = {name: tensor for name, tensor in self.inputs.items() if name in needed}
        return replace(self, inputs=inputs, nodes=tuple(node for node in self.nodes if node.output in needed))

    def fresh_names(self, stem: str) -> Iterator[str]:
        taken = {*self.inputs, *(name for node in self.nodes for name in node.outputs)}
        numbered = (f"{stem}{number or ''}" for number in range(2**31))
        return (name for name in numbered if name not in taken)


def as_parameter(array: Array) -> int | tuple[int, ...]:
    """The parameter that a tensor of rank 0 or 1 holds."""
    return int(array) if array.ndim == 0 else tuple(array.tolist())


def single(op: str, inputs: Mapping[str, Tensor], /, **args: Any) -> Case:
    """A case of one node, which reads `inputs` in order."""
    node = Node(op, tuple(inputs), args, "").with_outputs(OPS[op].result_names(args))
    return Case(inputs, (node,), node.outputs)
