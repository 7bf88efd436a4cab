"""Runs a model in LiteRT's interpreter."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

from opconform.cases.model import Tensor
from opconform.targets.runner import Outcome, Outputs, Refusal, Runner, UnsupportedError, as_outcome, refusals
from opconform.targets.runners.litert_model import Operator, Type, build_model, invoke

_UNSUPPORTED = {
    r"[Tt]ype '?\w+'? (is|are) (currently )?(not |un)supported|is_supported_type|not support type|Fill only": (
        "LiteRT's kernel does not take this dtype"
    ),
    r"MaxDimensionCount|output_size->size <= |input_num_dims <= |only supports 1D-\d+D|too many dimensions": (
        "LiteRT's kernel declares a lower maximum rank"
    ),
}


class LiteRtRunner(Runner):
    def versions(self) -> dict[str, str]:
        return {"ai-edge-litert": version("ai-edge-litert")}

    def run(
        self,
        payload: tuple[
            Mapping[str, Tensor], Mapping[str, Type], Sequence[Operator], Sequence[str], Sequence[str], bool
        ],
    ) -> Outcome:
        inputs, types, operators, outputs, dynamic, xnnpack = payload
        constants = {name: tensor.stored() for name, tensor in inputs.items() if tensor.constant}
        feeds = {name: tensor.stored() for name, tensor in inputs.items() if not tensor.constant}
        model = build_model(types, constants, list(feeds), operators, outputs, dynamic)
        try:
            with refusals():
                interpreter, results = invoke(model, list(feeds.values()), xnnpack=xnnpack, resize=bool(dynamic))
        except Refusal as refusal:
            for pattern, reason in _UNSUPPORTED.items():
                if re.search(pattern, str(refusal)):
                    raise UnsupportedError(reason) from None
            raise
        outcome = as_outcome(results)
        if xnnpack and isinstance(outcome, Outputs):
            return replace(outcome, delegated=any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details()))
        return outcome
