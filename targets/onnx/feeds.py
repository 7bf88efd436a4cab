"""What a model is given at run time. Workers import this, so it needs no `onnx`."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from opconform.cases.buffers import laid_out
from opconform.cases.dtypes import DType
from opconform.cases.model import Case, Tensor


class Feeds(NamedTuple):
    given: Mapping[str, Tensor]
    """The case's fed inputs."""
    added: Mapping[str, Tensor]
    """Small tensors that a form feeds, such as Pad's value. They follow the others among the graph's inputs."""
    layouts: Mapping[str, str]
    offset: int

    @classmethod
    def of(cls, case: Case, added: Mapping[str, Tensor]) -> "Feeds":
        return cls(case.fed(), added, case.layouts(), case.presentation.offset)

    @property
    def tensors(self) -> dict[str, Tensor]:
        """All of them, in the order of the graph's inputs."""
        return {**self.given, **self.added}

    @property
    def bfloat16(self) -> list[str]:
        """The names of those that `arrays` and `source` give as uint16 bits."""
        return [name for name, tensor in self.tensors.items() if tensor.dtype is DType.BFLOAT16]

    def arrays(self) -> dict[str, Any]:
        """Writable, and laid out as the case says."""
        given = laid_out({name: tensor.stored() for name, tensor in self.given.items()}, self.layouts, self.offset)
        return given | {name: tensor.stored().copy() for name, tensor in self.added.items()}

    def source(self, inputs: str = "inputs", prefix: str = "") -> str:
        """For a reproducer: an expression for `arrays`, from the mapping of the case's inputs, with `np` imported."""
        entries = [f"{prefix + name!r}: {inputs}[{name!r}]" for name in self.given]
        entries += [f"{prefix + name!r}: {_literal(tensor)}" for name, tensor in self.added.items()]
        return f"{{{', '.join(entries)}}}"


def typed_sources(feeds: Iterable[Feeds]) -> str:
    """For the reproducer of a batch: each case's feeds from the list `inputs`, with `typed` imported."""
    return ", ".join(f"typed({each.source(f'inputs[{at}]')}, {each.bfloat16!r})" for at, each in enumerate(feeds))


def _literal(tensor: Tensor) -> str:
    stored = tensor.stored()
    if stored.dtype.kind in "fc":  # As text, since a literal has no NaN and no sign for a complex zero.
        number = "complex" if tensor.dtype.is_complex else "float"
        return f'np.array({number}("{stored.item()!r}"), "{stored.dtype}")'
    return f'np.array({stored.tolist()}, "{stored.dtype}")'
