"""What an ExecuTorch adapter sends to its runner."""

from typing import NamedTuple

from opconform.targets.torch.inputs import Inputs


class Payload(NamedTuple):
    source: str
    """Of the lowered function."""
    inputs: Inputs
    outputs: int
    has_open_extents: bool = False
