"""The two halves of an op's oracle."""

from collections.abc import Callable
from dataclasses import dataclass

from opconform.cases.dtypes import Array
from opconform.cases.model import TensorType


@dataclass(frozen=True)
class Oracle:
    """Both halves take a node's inputs in order, then its parameters by name."""

    infer: Callable[..., TensorType]
    """From `Rules` and the inputs' types to the result's type. It applies every rule that needs no values."""
    compute: Callable[..., Array]
    """From the inputs' arrays to the result. It runs only on what `infer` and `check` let through."""
    check: Callable[..., None] | None = None
    """From `Rules` and the inputs' arrays to nothing. It applies the rules about values."""
