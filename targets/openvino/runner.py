"""Compiles a model for OpenVINO's CPU plugin and runs it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

import openvino as ov

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor
from opconform.targets.openvino.calls import OVERWROTE, Model, side_by_side
from opconform.targets.openvino.payload import CONFIG, Payload, joined, read_together, share_a_model
from opconform.targets.outcomes import Outcome, Outputs
from opconform.targets.runner import (
    DeclinedError,
    EarlyRefusal,
    Refusal,
    Runner,
    UnsupportedError,
    as_outcome,
    refusals,
)

# The page "CPU Device" states this limit, under "Dynamic Shapes".
_DYNAMIC_RANK = re.compile(
    r"CPU plug-in doesn't support \w+ operation with dynamic rank|Data rank must be static"
    # A pass may meet it first, on a node whose result it writes as `[...]`.
    r"|(?<=\[\.\.\.\]\) CALLBACK HAS THROWN: )Cannot get length of dynamic dimension"
)
_LACKING = re.compile(r"Unsupported padding mode: \[wrap\]|Unsupported type")
# An error comes wrapped in each layer that it passed, and quotes names that count the nodes made so far in the process.
_WRAPPING = re.compile(
    r"Exception from \S+|Check '[^\n]*' failed at \S+|FrontEnd API failed .*? with a message:|Summary:.*"
    r"|While validating (ONNX node '[^']*'|node '[^\n]*')|(?<=node) with name '[^']*'",
    re.DOTALL,
)


class OpenVinoRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        self.core = ov.Core()

    def versions(self) -> dict[str, str]:
        return {"openvino": ov.__version__.partition("-")[0]}

    def run(self, payload: Payload) -> Outcome:
        given = payload.feeds.arrays()
        with _errors(payload.has_open_rank):
            model = self.once(payload.key, lambda: Model(self.core, self._read(payload.model), CONFIG))
            arrays = model(given, payload.tensor_names())
        self.watch(arrays)
        return _outcome(_typed(arrays, model), overwrote=bool(model.overwritten))

    def run_batch(self, payloads: Sequence[Payload]) -> list[Outcome]:
        """Reading and compiling each cost ten times as much for a model as for a node."""
        if not share_a_model(payloads):
            return super().run_batch(payloads)
        read = [each for group in read_together(payloads) for each in self._to_share(group)]
        sharing = [payload for _, group in read for payload in group]
        try:
            outcomes = self._run_together([model for model, _ in read], sharing) if read else {}
        except DeclinedError as error:
            raise Refusal(error.said) from error
        return [outcomes.get(payload.prefix) or self.attempt(payload) for payload in payloads]

    def _read(self, model: bytes) -> Any:
        with refusals(EarlyRefusal):
            return self.core.read_model(model)

    def _to_share(self, group: Sequence[Payload]) -> list[tuple[Any, Sequence[Payload]]]:
        """Models, each with its cases. Left out is a case that is refused, or that has a tensor of unknown rank, which
        the plugin mostly refuses."""
        try:
            model = self._read(joined(group))
        except Refusal:
            return [each for payload in group for each in self._to_share([payload])] if len(group) > 1 else []
        ports = (port for node in model.get_ops() for port in node.outputs()) if group[0].has_open_rank else ()
        return [] if any(port.get_partial_shape().rank.is_dynamic for port in ports) else [(model, group)]

    def _run_together(self, models: Sequence[Any], payloads: Sequence[Payload]) -> dict[str, Outcome]:
        """By prefix."""
        feeds = {each.prefix + name: array for each in payloads for name, array in each.feeds.arrays().items()}
        with _errors(open_rank=False):
            model = Model(self.core, side_by_side(models), CONFIG)
            arrays = model(feeds, {name for each in payloads for name in each.tensor_names(each.prefix)})
        results, outcomes = iter(_typed(arrays, model)), {}
        for each in payloads:
            overwrote = any(name.startswith(each.prefix) for name in model.overwritten)
            outcomes[each.prefix] = _outcome(list(islice(results, each.outputs)), overwrote=overwrote)
        return outcomes


def _typed(arrays: Sequence[Any], model: Model) -> list[Any]:
    return [
        Tensor(DType.BFLOAT16, array.shape, array.tobytes()) if port.element_type == ov.Type.bf16 else array
        for array, port in zip(arrays, model.compiled.outputs, strict=True)
    ]


def _outcome(results: Sequence[Any], *, overwrote: bool) -> Outcome:
    outcome = as_outcome(results)
    return replace(outcome, flaw=OVERWROTE) if overwrote and isinstance(outcome, Outputs) else outcome


@contextmanager
def _errors(open_rank: bool) -> Iterator[None]:
    try:
        with refusals():
            yield
    except Refusal as refusal:
        message = str(refusal)
        words = [word for word in _WRAPPING.sub("", message).split() if word != ":"]
        said = " ".join(words) if len(words) > 1 else message
        if open_rank and (limit := _DYNAMIC_RANK.search(said)):
            raise UnsupportedError(f"OpenVINO says: {limit[0]}") from refusal
        if lacking := _LACKING.search(message):
            raise DeclinedError(f"OpenVINO says: {lacking[0]}", said) from refusal
        raise type(refusal)(said) from refusal
