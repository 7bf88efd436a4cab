"""The module that is exported."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import torch


class Model(torch.nn.Module):  # type: ignore[misc]
    """Calls each function on its own inputs, and returns all of their outputs."""

    def __init__(self, calls: Sequence[tuple[Callable[..., Any], Sequence[tuple[Any, bool]]]]) -> None:
        """Each call is a function and its inputs. Each input is a tensor, and whether to bake it into the model."""
        super().__init__()
        self.calls = [(function, len(inputs)) for function, inputs in calls]
        inputs = [each for _, inputs in calls for each in inputs]
        self.fed = tuple(tensor for tensor, constant in inputs if not constant)
        self.constants = [f"constant{at}" if constant else None for at, (_, constant) in enumerate(inputs)]
        for name, (tensor, _) in zip(self.constants, inputs, strict=True):
            if name:
                self.register_buffer(name, tensor)

    def forward(self, *fed: Any) -> tuple[Any, ...]:
        given = iter(fed)
        inputs = (getattr(self, name) if name else next(given) for name in self.constants)
        return tuple(output for function, count in self.calls for output in function(*islice(inputs, count)))
