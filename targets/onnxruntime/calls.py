"""Opens a session in ONNX Runtime, and passes it bfloat16."""

import ctypes
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import onnxruntime as ort

CPU = "CPUExecutionProvider"
ONNX_BFLOAT16 = 16


def plugin_devices(library: str, provider: str) -> list[Any]:
    """Registers a plugin, and gives the first of its devices that has the provider, if any."""
    ort.register_execution_provider_library(provider, library)
    return [each for each in ort.get_ep_devices() if each.ep_name == provider][:1]


def session_options(
    provider: str, *, optimize: bool, threads: int = 1, arena: bool = False, devices: Sequence[Any] = ()
) -> Any:
    options = ort.SessionOptions()
    levels = ort.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Idle threads would slow other workers.
    options.enable_cpu_mem_arena = arena  # With it, a session keeps the memory of its largest run.
    if provider != CPU:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if devices:
        options.add_provider_for_devices(list(devices), {})
    return options


def open_session(model: bytes, options: Any, provider: str) -> Any:
    is_plugin = hasattr(options, "has_providers") and options.has_providers()
    session = ort.InferenceSession(model, options, None if is_plugin else [provider], enable_fallback=False)
    session.disable_fallback()
    return session


def to_value(array: Any, *, is_bfloat16: bool) -> Any:
    """In both directions, bfloat16 travels as its uint16 bits."""
    if is_bfloat16:
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, ONNX_BFLOAT16)
    return ort.OrtValue.ortvalue_from_numpy(array)


def from_value(value: Any) -> Any:
    if value.data_type() != "tensor(bfloat16)":
        return value.numpy()
    size = 2 * prod(value.shape())
    return np.frombuffer(ctypes.string_at(value.data_ptr(), size) if size else b"", np.uint16).reshape(value.shape())
