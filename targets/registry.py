"""Finds adapters by name: our own, and those of the entry-point group."""

from importlib.metadata import EntryPoint, entry_points

from opconform.cases.errors import InputError, choices_hint
from opconform.targets.adapter import Adapter

GROUP = "opconform.targets"

_BUILT_IN = {
    "torch": "torch.adapter:Torch",
    "onnxruntime": "onnxruntime.adapter:OnnxRuntime",
    "onnx-reference": "onnx_reference.adapter:OnnxReference",
    "tvm": "tvm.adapter:Tvm",
    "executorch": "executorch.adapter:ExecuTorch",
    "executorch-xnnpack": "executorch_xnnpack.adapter:Xnnpack",
    "executorch-qnn": "executorch_qnn.adapter:Qnn",
    "executorch-u55": "executorch_u55.adapter:EthosU55",
    "mlir-tosa": "mlir_tosa.adapter:MlirTosa",
    "tosa-reference": "tosa_reference.adapter:TosaReference",
    "tensorflow": "tensorflow.adapter:TensorFlow",
    "openvino": "openvino.adapter:OpenVino",
    "litert": "litert.adapter:LiteRt",
    "iree": "iree.adapter:Iree",
    "onnxruntime-webgpu": "onnxruntime_webgpu.adapter:WebGpu",
    "torch-compile": "torch_compile.adapter:TorchCompile",
    "torch-onnx": "torch_onnx.adapter:TorchOnnx",
    "onnxoptimizer": "onnx_tools.adapters:Optimizer",
    "onnxsim": "onnx_tools.adapters:Simplifier",
    "onnxslim": "onnx_tools.adapters:Slim",
    "onnxscript": "onnx_tools.adapters:Script",
    "onnx-inference": "onnx_tools.adapters:Inference",
    "mlir-tosa-passes": "mlir_tosa_passes.adapter:TosaPasses",
}
_BY_SUFFIX = {
    ".py": "module.adapter:FunctionModule",
    ".so": "native.adapter:NativeLibrary",
    ".dylib": "native.adapter:NativeLibrary",
}


def unknown_target(name: str) -> InputError:
    return InputError(
        f"unknown target {name!r}: {choices_hint(name, names())} (or give a module, or a .py or .so file)"
    )


def _ours(name: str, value: str) -> EntryPoint:
    return EntryPoint(name, f"{__package__}.{value}", GROUP)


def _entries() -> dict[str, EntryPoint]:
    ours = {name: _ours(name, value) for name, value in _BUILT_IN.items()}
    return ours | {entry.name: entry for entry in entry_points(group=GROUP) if entry.name not in ours}


def names() -> list[str]:
    return list(_entries())


def is_registered(name: str) -> bool:
    return name in _BUILT_IN or name in _entries()


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


def is_file(name: str) -> bool:
    """Whether the name is a path to the user's own kernels."""
    return name.lower().endswith(tuple(_BY_SUFFIX))


def is_import_path(name: str) -> bool:
    """Whether a name that `parse_spec` has taken is that of a user's module."""
    return not is_file(name) and all(map(str.isidentifier, name.split("."))) and not is_registered(name)


def adapter_class(name: str) -> type[Adapter]:
    if is_file(name):
        entry = _ours(name, _BY_SUFFIX[name[name.rindex(".") :].lower()])
    elif name in _BUILT_IN:
        entry = _ours(name, _BUILT_IN[name])
    elif name in (entries := _entries()):
        entry = entries[name]
    elif is_import_path(name):
        entry = _ours(name, _BY_SUFFIX[".py"])
    else:
        raise unknown_target(name)
    try:
        loaded = entry.load()
    except Exception as error:
        raise InputError(f"target {name}: {entry.value} does not import ({error!r}); reinstall its package") from error
    if not (isinstance(loaded, type) and issubclass(loaded, Adapter)):
        raise InputError(f"target {name}: the entry point {entry.value} must name a subclass of opconform.Adapter")
    return loaded
