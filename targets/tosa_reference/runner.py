"""Runs a graph in the TOSA reference model."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor
from opconform.targets.outcomes import Crashed, Outcome, Refused
from opconform.targets.runner import Runner, UnavailableError
from opconform.targets.tosa_reference.calls import PROGRAM, Died, NotValid, evaluate, serialize

_NOTHING = Tensor.of([], DType.INT64)


class TosaReferenceRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        if not PROGRAM.is_file():
            raise UnavailableError("this tosa-tools has no tosa_reference_model program; use the tested release")

    def versions(self) -> dict[str, str]:
        return {"tosa-tools": version("tosa-tools")}

    def run(self, payload: tuple[Any, Sequence[int | None], Sequence[Tensor], str]) -> Outcome | Sequence[Any]:
        graph, order, fed, level = payload
        model = serialize(graph)
        try:
            arrays = evaluate(graph, model, [tensor.stored() for tensor in fed], level)
        except NotValid as status:
            return Refused(str(status))
        except Died as death:
            return Crashed.of_process(*death.args)
        outputs = [
            Tensor(DType.BFLOAT16, array.shape, array.tobytes()) if dtype == "BF16" else array
            for array, (_, dtype, _) in zip(arrays, graph["outputs"], strict=True)
        ]
        return [_NOTHING if at is None else outputs[at] for at in order]
