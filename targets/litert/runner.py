"""Runs a model in LiteRT's interpreter."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

from opconform.cases.model import Tensor
from opconform.targets.litert.calls import Operator, Type, build_model, invoke, load
from opconform.targets.outcomes import Outcome, Outputs
from opconform.targets.runner import DeclinedError, Refusal, Runner, UnsupportedError, as_outcome, refusals

_ABOUT_DTYPE = re.compile(
    r"[Tt]ype '?\w+'? (is|are) (currently )?(not |un)supported|is_supported_type|not support type|Fill only"
    r"|Unknown (index )?output data type|has unsupported type|data_type == kTfLiteFloat32 \|\|"
)
_ABOUT_RANK = re.compile(r"MaxDimensionCount|output_size->size <= |only supports 1D-\d+D|NumDimensions\(.hs_data\) <= ")

Model = tuple[
    Mapping[str, Tensor], Mapping[str, Type], Sequence[Operator], Sequence[str], Sequence[str], tuple[float, int] | None
]


class LiteRtRunner(Runner):
    def versions(self) -> dict[str, str]:
        return {"ai-edge-litert": version("ai-edge-litert")}

    def run(self, payload: tuple[Model, str, bool, int, bool, tuple[str, str]]) -> Outcome:
        parts, key, xnnpack, threads, copy_empty, (dtype_limit, rank_limit) = payload
        inputs, types, operators, outputs, dynamic, quantization = parts
        constants = {name: tensor.stored() for name, tensor in inputs.items() if tensor.constant}
        feeds = {name: tensor.stored() for name, tensor in inputs.items() if not tensor.constant}
        model = build_model(types, constants, list(feeds), operators, outputs, dynamic, quantization)
        try:
            with refusals():
                interpreter = load(model, self.once(key, dict), xnnpack=xnnpack, threads=threads)
                results = invoke(interpreter, list(feeds.values()), resize=bool(dynamic), copy_empty=copy_empty)
        except Refusal as refusal:
            said = str(refusal)
            if rank_limit and _ABOUT_RANK.search(said):
                raise UnsupportedError(rank_limit) from None
            if dtype_limit and _ABOUT_DTYPE.search(said):
                raise UnsupportedError(dtype_limit) from None
            if dtype_limit or _ABOUT_DTYPE.search(said):  # Some kernels give no reason.
                raise DeclinedError("LiteRT's kernel does not take this dtype", said) from None
            raise
        self.watch(results)
        outcome = as_outcome(results)
        if xnnpack and isinstance(outcome, Outputs):
            return replace(outcome, delegated=any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details()))
        return outcome
