"""What the runners of torch and of its exporters share."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch

from opconform.cases.dtypes import DType
from opconform.cases.model import ForeignDTypeError, Tensor
from opconform.targets.runner import UnavailableError
from opconform.targets.torch.calls import to_bits, to_tensors
from opconform.targets.torch.inputs import Inputs

_DTYPES = {getattr(torch, dtype.value): dtype for dtype in DType if hasattr(torch, dtype.value)}


@lru_cache(maxsize=256)
def load_function(source: str, name: str = "forward") -> Callable[..., Any]:
    """`source` is the lowering's own text, which holds only numbers and checked identifiers."""
    namespace: dict[str, Any] = {"torch": torch}
    exec(source, namespace)
    function: Callable[..., Any] = namespace[name]
    return function


def usable_device(name: str) -> Any:
    try:
        probe = torch.zeros(1, device=name)
        probe.cpu()
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise UnavailableError(
            f"torch cannot use device {name!r} ({cause}); install a build for it or drop device="
        ) from error
    return probe.device


def to_torch(inputs: Inputs, device: Any = "cpu") -> list[Any]:
    return to_tensors(inputs.arrays(), [tensor.dtype.value for tensor in inputs.tensors.values()], device)


def from_torch(result: Any) -> Tensor:
    if result.dtype not in _DTYPES:
        raise ForeignDTypeError(str(result.dtype))
    dtype = _DTYPES[result.dtype]
    if min(result.shape, default=0) < 0:  # An overflow in torch can leave a negative extent, which NumPy cannot hold.
        return Tensor(dtype, tuple(result.shape), b"")
    return Tensor(dtype, tuple(result.shape), to_bits(result).tobytes())
