"""What the OpenVINO adapter sends to its runner."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from opconform.targets.onnx.feeds import Feeds

# Left alone, the plugin computes float32 in 16 bits wherever the processor can. Threads are left at their
# default, one for each core, since it shares out small tensors too.
CONFIG = {"EXECUTION_MODE_HINT": "ACCURACY"}


class Payload(NamedTuple):
    model: bytes
    feeds: Feeds
    key: Hashable
    """The calls of a sequence that agree on this share a compiled model."""
    as_tensors: bool
    has_open_rank: bool
    batch_key: Hashable
    """Cases that agree on this share a model, unless it is None."""


def share_a_model(payloads: Sequence[object]) -> bool:
    """Cases that come together and do not are a failure's history, and run one by one."""
    keys = {each.batch_key if isinstance(each, Payload) else None for each in payloads}
    return len(keys) == 1 and None not in keys
