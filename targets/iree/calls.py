"""Imports, compiles and runs a model in IREE."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import iree.compiler
import iree.runtime
import onnx
from iree.compiler import ir
from iree.compiler.tools.import_onnx.__main__ import main as import_onnx
from iree.compiler.tools.import_onnx.__main__ import parse_arguments

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
    "--mlir-disable-threading",
]


class CompilerDied(SystemExit):
    """The arguments are its exit code and what it printed."""


def imported(model: bytes) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "model.onnx"), Path(folder, "model.mlir")
        source.write_bytes(model)
        import_onnx(parse_arguments([str(source), "-o", str(result)]))
        return result.read_text()


def compiled(text: str) -> Any:
    try:
        program = iree.compiler.compile_str(text, extra_args=FLAGS)
    except iree.compiler.CompilerToolError as error:
        code, said = re.findall(r"Error code: (-?\d+)\s+Diagnostics:\s*(.*?)\s*Invoked with:", str(error), re.DOTALL)[0]
        raise (RuntimeError(said) if code == "1" else CompilerDied(int(code), said)) from None
    return iree.runtime.load_vm_flatbuffer(program, driver="local-sync")


@lru_cache(maxsize=4)  # The calls of a sequence share a module, as a user's do.
def loaded(model: bytes) -> Any:
    module = compiled(imported(model))
    (name,) = (each for each in module.vm_module.function_names if "$" not in each and not each.startswith("__"))
    return module[name]


def side_by_side(models: Sequence[bytes]) -> list[Any]:
    """A function for each model, all compiled in one module."""
    names = [f"case{at}" for at in range(len(models))]
    with ir.Context(), ir.Location.unknown():
        whole, parts = ir.Module.create(), [ir.Module.parse(imported(model)) for model in models]
        for name, part in zip(names, parts, strict=True):
            (function,) = part.body.operations
            ir.SymbolTable.set_symbol_name(function, name)
            whole.body.append(function)
        module = compiled(str(whole))
    return [module[name] for name in names]


def call(function: Any, model: bytes, feeds: Mapping[str, Any]) -> list[Any]:
    results = function(*feeds.values())
    arrays = [each.to_host() for each in (results if isinstance(results, tuple) else [results])]
    return [with_sign(each, info) for each, info in zip(arrays, onnx.load_from_string(model).graph.output, strict=True)]


def run_onnx(model: bytes, feeds: Mapping[str, Any]) -> list[Any]:
    return call(loaded(model), model, feeds)


def with_sign(array: Any, output: Any) -> Any:
    """IREE's integers are signless, and reach NumPy as signed, or as the input that they are. The model has the say."""
    stated = onnx.helper.tensor_dtype_to_np_dtype(output.type.tensor_type.elem_type)
    is_signless = {array.dtype.kind, stated.kind} == {"i", "u"} and array.itemsize == stated.itemsize
    return array.view(stated) if is_signless else array
