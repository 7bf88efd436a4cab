"""What the adapter of a transform sends to its runner."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from opconform.targets.onnx.feeds import Feeds


class Payload(NamedTuple):
    model: bytes
    feeds: Feeds
    key: Hashable
    """The calls of a sequence that agree on this share a transformed model."""
    types: Mapping[str, tuple[str, Sequence[int]]]
    """The dtype and shape of each tensor whose name the transform must leave its meaning."""
    shapes: Mapping[str, tuple[int, ...]]
    """Of every result in the original."""
    is_control: bool = False
