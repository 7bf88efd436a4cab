"""Runs a model in ONNX Runtime."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import onnxruntime as ort

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor
from opconform.targets.onnxruntime.calls import CPU, from_value, open_session, plugin_devices, session_options, to_value
from opconform.targets.onnxruntime.models import SEARCHED_OPSETS, Payload, Settings, joined
from opconform.targets.onnxruntime.plugins import plugin_package
from opconform.targets.outcomes import Outcome, Outputs, Refused
from opconform.targets.runner import DeclinedError, Refusal, Runner, UnavailableError, UnsupportedError, refusals

_NO_KERNEL = re.compile(r"(?:Could not find an implementation|Failed to find kernel) for (\w+)\(")
# Each release's opsets and IR version: https://onnxruntime.ai/docs/reference/compatibility.html
_OPSET_TOO_NEW = re.compile(r"only \*guarantees\* support for models stamped|Unsupported model IR version")
# A provider takes only the nodes that it chooses in GetCapability: https://onnxruntime.ai/docs/api/c/struct_ort_ep.html
_FELL_BACK = re.compile(r"fallback to CPU EP has been explicitly disabled|Provider type for .* is not set")
# A WebGPU device may lack optional features: https://www.w3.org/TR/webgpu/#shader-f16
_NO_FEATURE = re.compile(r"requires (\w+) but the device does not support it")
_PASSES_BFLOAT16 = hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type")
# One Identity node on a float tensor. The last byte is the opset, 13.
_PROBE = bytes.fromhex(
    "08073a370a100a017812017922084964656e746974791201675a0f0a0178120a0a08080112040a020801620f0a0179120a0a08080112040a02080142040a00100d"
)


class OnnxRuntimeRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        ort.set_default_logger_severity(4)
        self.provider = options["provider"]
        devices = self._plugin_devices(options["plugin"])
        self.options = cache(lambda settings: session_options(self.provider, devices=devices, **settings._asdict()))
        self.reused = lru_cache(maxsize=256)(self._open)
        self._check_provider()
        self.changes = {"opsets": tuple(filter(cache(self._has_opset), SEARCHED_OPSETS))}

    def _plugin_devices(self, library: str) -> list[Any]:
        """There are none for a provider that is built in."""
        if not library:
            if self.provider in (available := ort.get_available_providers()):
                return []
            if not (package := plugin_package(self.provider)):
                raise UnavailableError(
                    f"this onnxruntime has no {self.provider}; install a build or a plugin that has, give the plugin's "
                    f"library as plugin=, or use {' or '.join(available)}"
                )
            self.learnt, library = {"plugin_package": package}, import_module(package).get_library_path()
        try:
            devices = plugin_devices(os.path.abspath(library), self.provider)
        except Exception as error:
            raise UnavailableError(f"the plugin {library} does not load ({error}); check it and its release") from error
        if not devices:
            raise UnavailableError(f"the plugin has no device for {self.provider}; check provider= and the driver")
        return devices

    def _check_provider(self) -> None:
        """A provider that is listed may still fail to load, and ONNX Runtime then carries on with the CPU."""
        session = self._open(_PROBE, Settings(optimize=False))
        if isinstance(session, Exception) or session.get_providers()[0] != self.provider:
            raise UnavailableError(
                f"{self.provider} did not start, so cases would run on the CPU; install its libraries or drop provider="
            )

    def _has_opset(self, opset: int) -> bool:
        """Only a release that says that it lacks an opset is spared its cases."""
        try:
            ort.InferenceSession(_PROBE[:-1] + bytes([opset]), session_options(CPU, optimize=False), [CPU])
        except Exception as error:
            return not _OPSET_TOO_NEW.search(str(error))
        return True

    def versions(self) -> dict[str, str]:
        return {"onnxruntime": ort.__version__}

    def _open(self, model: bytes, settings: Settings) -> Any:
        """The session, or the exception that stands for it, so that both are cached."""
        try:
            with refusals():
                return open_session(model, self.options(settings), self.provider)
        except Refusal as refusal:
            if missing := _NO_KERNEL.search(str(refusal)):
                # It says the same of a node that its own optimiser made, and of one whose other inputs it dislikes.
                if settings.optimize and not isinstance(self._open(model, Settings(optimize=False)), Exception):
                    return Refusal(str(refusal))
                reason = f"ONNX Runtime has no {missing[1]} kernel for this dtype and opset"
                # OneHot has kernels for a few combinations of types. Whether its indices can be cast to a form's type
                # depends on their values, so the plain case may be of another combination and prove nothing.
                return UnsupportedError(reason) if missing[1] == "OneHot" else DeclinedError(reason, str(refusal))
            if _OPSET_TOO_NEW.search(str(refusal)):
                return UnsupportedError("this release does not have the model's opset")
            if self.provider != CPU and _FELL_BACK.search(str(refusal)):
                return UnsupportedError(f"{self.provider} leaves the node to the CPU")
            return Refusal(str(refusal))

    def run_batch(self, payloads: Sequence[Payload]) -> list[Outcome]:
        """Opening a session costs several times what running a node does, so the cases share one where they can.

        If that model is refused, each case answers for itself. If they all run then, the batch itself is at fault.
        """
        together = self.attempt(shared) if (shared := joined(payloads)) else None
        if isinstance(together, Outputs):
            return [Outputs((tensor,)) for tensor in together.tensors]
        outcomes = super().run_batch(payloads)
        if isinstance(together, Refused) and all(isinstance(each, Outputs) for each in outcomes):
            raise Refusal(together.message)
        return outcomes

    def run(self, payload: Payload) -> Sequence[Any]:
        opening = self.reused if payload.recurs else self._open
        session = self.once(payload.session_key, lambda: opening(payload.model, payload.settings))
        if isinstance(session, Exception):
            raise type(session)(*session.args)
        feeds = {
            prefix + name: array for prefix, each in payload.feeds.items() for name, array in each.arrays().items()
        }
        if not payload.has_bfloat16:
            with _running():
                outputs: list[Any] = session.run(None, feeds)
            return outputs
        if (bfloat16 := payload.fed_bfloat16) and not _PASSES_BFLOAT16:
            raise UnsupportedError("this release's Python API cannot be fed bfloat16")
        with _running():
            values = {name: to_value(array, is_bfloat16=name in bfloat16) for name, array in feeds.items()}
            outputs = session.run_with_ort_values(None, values)
        return [_result(value) for value in outputs]


@contextmanager
def _running() -> Iterator[None]:
    try:
        with refusals():
            yield
    except Refusal as refusal:
        if missing := _NO_FEATURE.search(str(refusal)):
            raise UnsupportedError(f"the device has no {missing[1]}") from None
        raise


def _result(value: Any) -> Any:
    array = from_value(value)
    return Tensor(DType.BFLOAT16, array.shape, array.tobytes()) if value.data_type() == "tensor(bfloat16)" else array
