"""What the TVM adapter sends to its runner."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from opconform.targets.onnx.feeds import Feeds


class Payload(NamedTuple):
    key: Hashable
    """The calls of a sequence that agree on this share a compiled model."""
    model: bytes
    shape_dict: Mapping[str, list[int]] | None
    feeds: Feeds | None
    """None for a case that is only to be imported."""
