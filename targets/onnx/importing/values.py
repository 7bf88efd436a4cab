"""What is known of a model's tensors at one set of sizes. Shapes always are, and contents are computed on demand."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from typing import Any, NamedTuple

import numpy as np
import onnx

from opconform.cases.model import MAX_ELEMENTS, Shape

_MOST_ELEMENTS = 2 * MAX_ELEMENTS
_MOST_SECONDS = 5.0
"""Of CPU time at one set of sizes, for contents that depend on the inputs' values."""


class UnknownError(Exception):
    """We cannot tell a shape or a parameter. That says nothing against the model."""


class InvalidError(Exception):
    """A node breaks a rule of ONNX at these sizes."""


class Origin(IntEnum):
    """What a tensor's contents depend on. Each includes those before it."""

    LITERAL = 0
    EXTENTS = 1
    INPUTS = 2


class Type(NamedTuple):
    element: int
    """ONNX's number for the dtype."""
    shape: Shape

    @classmethod
    def of(cls, content: Any) -> "Type | None":
        if not isinstance(content, np.ndarray):
            return None
        return cls(onnx.helper.np_dtype_to_tensor_dtype(content.dtype), content.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return onnx.helper.tensor_dtype_to_np_dtype(self.element)


@dataclass(frozen=True)
class Unknown:
    why: str


@dataclass(eq=False)
class Computation:
    """How to get the contents of one node's results."""

    reads: Sequence["Value"]
    run: Callable[[Sequence[Any]], Sequence[Any]]
    types: Sequence[Type | None] = ()
    """Of the results, as far as they are known beforehand."""
    origin: Origin = Origin.LITERAL
    results: Sequence[Any] | Unknown | None = None

    @classmethod
    def done(cls, results: Sequence[Any] | Unknown) -> "Computation":
        return cls((), lambda contents: (), results=results)


@dataclass(frozen=True, eq=False)
class Value:
    type: Type | None
    """None for a sequence, or anything else that is no tensor."""
    origin: Origin
    source: Computation = field(repr=False)
    position: int = 0
    """Among the results of its source."""
    varies: bool = False
    """Whether its shape may depend on the values of the model's inputs."""
    made_up_input: str = ""
    """Its name, if it is an input of the model that came with no values."""

    @property
    def is_fixed(self) -> bool:
        """Whether its contents are the same in every call with these sizes."""
        return self.origin <= Origin.EXTENTS


Held = Value | Unknown


class Calculator:
    """Computes contents, each at most once and all within a budget."""

    def __init__(self) -> None:
        self._elements, self._seconds = 0, 0.0

    def content(self, value: Value) -> Any:
        if value.type and value.type.element in onnx.helper.get_all_tensor_dtypes() and not value.type.size:
            return np.empty(value.type.shape, value.type.dtype)
        return self.results(value.source)[value.position]

    def results(self, wanted: Computation) -> Sequence[Any]:
        stack = [wanted]  # A model is deeper than Python's recursion goes.
        while stack:
            if stack[-1].results is not None:
                stack.pop()
            elif waiting := [each.source for each in stack[-1].reads if _waits(each)]:
                stack += waiting
            else:
                stack[-1].results = self._computed(stack[-1])
        if isinstance(wanted.results, Unknown):
            raise UnknownError(wanted.results.why)
        assert wanted.results is not None
        return wanted.results

    def _computed(self, computation: Computation) -> Sequence[Any] | Unknown:
        size = sum(each.size for each in computation.types if each)
        is_timed = computation.origin > Origin.EXTENTS
        if size > MAX_ELEMENTS or (is_timed and (self._elements > _MOST_ELEMENTS or self._seconds > _MOST_SECONDS)):
            return Unknown("the values that it needs are too large or too slow to compute")
        began = time.thread_time()
        try:
            results = computation.run([self.content(each) for each in computation.reads])
        except UnknownError as error:
            return Unknown(str(error))
        finally:
            self._elements += size
            self._seconds += (time.thread_time() - began) * is_timed
        if any(stated and stated != Type.of(got) for stated, got in zip(computation.types, results, strict=False)):
            return Unknown("ONNX's shape inference and its reference evaluator disagree on a value that it needs")
        return results


def _waits(value: Value) -> bool:
    return value.source.results is None and (value.type is None or value.type.size > 0)
