"""What the OpenVINO adapter sends to its runner."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from opconform.targets.onnx.feeds import Feeds

# Left alone, the plugin computes float32 in 16 bits wherever the processor can. Threads are left at their
# default, one for each core, since it shares out small tensors too. They are not pinned, or every worker would
# ask for the same cores.
CONFIG = {"EXECUTION_MODE_HINT": "ACCURACY", "ENABLE_CPU_PINNING": "NO"}


class Payload(NamedTuple):
    model: bytes
    feeds: Feeds
    key: Hashable
    """The calls of a sequence that agree on this share a compiled model."""
    as_tensors: bool
    has_open_rank: bool
    batch_key: Hashable
    """Cases that agree on this share a model, unless it is None."""
    outputs: int
    header: bytes = b""
    """A model of its opset and nothing else. Protobuf merges messages that follow one another."""
    part: bytes = b""
    """Its graph, with `prefix` before every name."""
    prefix: str = ""

    def tensor_names(self, prefix: str = "") -> list[str]:
        """The feeds to give as `ov.Tensor`s."""
        return [prefix + name for name in self.feeds.tensors] if self.as_tensors else []


def share_a_model(payloads: Sequence[object]) -> bool:
    """Cases that come together and do not are a failure's history, and run one by one."""
    keys = {each.batch_key if isinstance(each, Payload) else None for each in payloads}
    return len(keys) == 1 and None not in keys


def read_together(payloads: Sequence[Payload]) -> list[list[Payload]]:
    """Those that make one ONNX model each, with the last case last. A rank that may be open is looked at alone."""
    groups: dict[Hashable, list[Payload]] = {}
    for each in payloads:
        key = each.prefix if each.has_open_rank else each.header
        groups[key] = [*groups.pop(key, ()), each]
    return list(groups.values())


def joined(group: Sequence[Payload]) -> bytes:
    return b"".join([group[0].header, *(each.part for each in group)])
