"""Imports a model into Relax, compiles it for LLVM and runs it."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import onnx
import tvm
import tvm_ffi
from tvm.relax.frontend.onnx import from_onnx
from tvm.support.cc import get_cc

from opconform.targets.hooks.running.calls import typed
from opconform.targets.outcomes import Outcome, Screened
from opconform.targets.runner import DeclinedError, EarlyRefusal, Refusal, Runner, UnavailableError, refusals
from opconform.targets.tvm.calls import call, compiled, side_by_side
from opconform.targets.tvm.payload import Payload

# TVM's documents state no limit of the importer: they ask for a report where a dynamic shape fails. So whatever else
# it says that it lacks, such as fed pads, is a refusal.
_MISSING_DTYPE = re.compile(r"unknown dtype `(\w+)`")


class TvmRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        # For a module without kernels, the virtual machine builds a shared library.
        if not get_cc():
            raise UnavailableError("TVM needs a C++ compiler and found none; install g++, or name one in $CXX")
        warnings.filterwarnings("ignore", module=r"tvm\.relax\.frontend")
        self._of_batch: dict[int, Any] = {}

    def versions(self) -> dict[str, str]:
        return {"apache-tvm": tvm.__version__, "apache-tvm-ffi": tvm_ffi.__version__, "onnx": onnx.__version__}

    def run(self, payload: Payload) -> Screened | Sequence[Any]:
        model = onnx.load_from_string(payload.model)
        if payload.feeds is None:
            result = _result_type(_imported(model, payload)["main"])
            return Screened(tuple(map(_stated, [result] if len(model.graph.output) == 1 else result.fields)))
        given = typed(payload.feeds.arrays(), payload.feeds.bfloat16)
        with _errors():
            function = self._of_batch.get(id(payload))
            return call(function or self.once(payload.key, lambda: _main(model, payload)), model, given)

    def run_batch(self, payloads: Sequence[Any]) -> list[Outcome]:
        """Each model is imported by itself, and is a function of one module, which halves the time to compile it."""
        modules = {id(each): module for each in payloads if (module := _to_share(each)) is not None}
        try:
            if len(modules) > 1:
                with refusals():
                    machine = compiled(side_by_side({f"case{at}": each for at, each in enumerate(modules.values())}))
                self._of_batch = {key: machine[f"case{at}"] for at, key in enumerate(modules)}
            return super().run_batch(payloads)
        finally:
            self._of_batch = {}


def _imported(model: Any, payload: Payload) -> Any:
    with _errors(), refusals(EarlyRefusal):
        return from_onnx(model, shape_dict=payload.shape_dict)


def _main(model: Any, payload: Payload) -> Any:
    return compiled(_imported(model, payload))["main"]


def _to_share(payload: object) -> Any:
    """Its module. None where the importer refuses it, or has written kernels, whose names would clash."""
    if not isinstance(payload, Payload):
        return None
    try:
        module = _imported(onnx.load_from_string(payload.model), payload)
    except (Refusal, DeclinedError):
        return None
    return module if len(module.functions) == 1 else None


@contextmanager
def _errors() -> Iterator[None]:
    try:
        with refusals():
            yield
    except Refusal as refusal:
        if missing := _MISSING_DTYPE.search(str(refusal)):
            raise DeclinedError(f"TVM has no dtype {missing[1]}", str(refusal)) from refusal
        raise


def _result_type(function: Any) -> Any:
    return function.ret_ty if hasattr(function, "ret_ty") else function.ret_struct_info  # Its name in earlier releases.


def _stated(result: Any) -> tuple[str, tuple[int | None, ...] | None]:
    """Only a tensor's type is read. Relax has others for a shape and for one of its extents."""
    if not hasattr(result, "shape"):
        return "", None
    dtype = str(result.dtype or "")
    if extents := getattr(result.shape, "values", None):
        return dtype, tuple(getattr(extent, "value", None) for extent in extents)
    return dtype, (None,) * result.ndim if result.ndim >= 0 else None
