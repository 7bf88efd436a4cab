"""ONNX Runtime."""

from collections.abc import Sequence
from typing import Any, ClassVar

from opconform.cases.dtypes import REAL_DTYPES, DType
from opconform.cases.model import Extents, Spelling
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Job, Option, Reproducer
from opconform.targets.lowering.onnx import OPSETS, to_model
from opconform.targets.runner import UnsupportedError

_SCRIPT = """\
import ctypes
import onnxruntime as ort


def run(inputs):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.{level}
    session = ort.InferenceSession(str(HERE / "model.onnx"), options, providers=[{provider!r}])
{call}
"""
_CALL = "    return session.run(None, {each.name: inputs[each.name].copy() for each in session.get_inputs()})"
_BFLOAT16_CALL = """\
    feeds = {each.name: wrap(inputs[each.name].copy(), each.type) for each in session.get_inputs()}
    outputs = session.run_with_ort_values(None, feeds)
    return [bits(each) if "bfloat16" in each.data_type() else each.numpy() for each in outputs]


def wrap(array, type_name):
    if "bfloat16" in type_name:
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, 16)
    return ort.OrtValue.ortvalue_from_numpy(array)


def bits(value):
    size = 2 * int(np.prod(value.shape()))
    return np.frombuffer(ctypes.string_at(value.data_ptr(), size) if size else b"", np.uint16).reshape(value.shape())"""

# As of the tested release. They are still drawn now and then, and only ONNX Runtime itself declares one unsupported.
_NO_CPU_KERNEL = {
    "select_v2": ("bool", "int16", "uint16", "uint64", "bfloat16"),
    "pad": ("int16", "uint16", "bfloat16"),
    "expand": ("bfloat16",),
    "tile": ("bfloat16",),
}


class OnnxRuntime(Adapter):
    name = package = "onnxruntime"
    summary = "ONNX Runtime, with its optimiser on and off"
    runner = "opconform.targets.runners.onnxruntime:OnnxRuntimeRunner"
    tested = "1.32.0"
    options: ClassVar = {"provider": Option("CPUExecutionProvider", "the execution provider", hardware=True)}
    environment: ClassVar = {"ORT_DISABLE_TELEMETRY": "1"}
    scope = Scope(
        dtypes=REAL_DTYPES,
        constants=True,
        fed_parameters=True,
        opsets=(*OPSETS, 19, 21),
        optimize=(False, True),
        extents=tuple(Extents),
        spellings=tuple(Spelling),
    )
    examples = 3000

    def dtypes_of(self, op: str) -> tuple[DType, ...] | None:
        lacking = _NO_CPU_KERNEL.get(op, ()) if self.settings["provider"] == "CPUExecutionProvider" else ()
        return tuple(dtype for dtype in REAL_DTYPES if dtype not in lacking)

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        on_cuda = self.settings["provider"] in ("CUDAExecutionProvider", "TensorrtExecutionProvider")
        return [[f"onnxruntime{'-gpu' if on_cuda else ''}=={version}"]]

    def prepare(self, job: Job) -> Any:
        case = job.case
        dtypes = {tensor.dtype for tensor in case.inputs.values()}
        if any(dtype.is_complex for dtype in dtypes):
            raise UnsupportedError("ONNX Runtime has no complex kernels")
        # A model that states no shapes serves many cases, as it does for users, and its session is kept.
        fed = case.fed()
        recurs = case.presentation.extents is Extents.UNRANKED and len(fed) == len(case.inputs)
        return to_model(job), case.presentation.optimize, fed, DType.BFLOAT16 in dtypes, recurs

    def reproducer(self, job: Job) -> Reproducer:
        model, optimize, _, has_bfloat16, _ = self.prepare(job)
        source = _SCRIPT.format(
            level="ORT_ENABLE_ALL" if optimize else "ORT_DISABLE_ALL",
            provider=self.settings["provider"],
            call=_BFLOAT16_CALL if has_bfloat16 else _CALL,
        )
        return Reproducer(source if has_bfloat16 else source.removeprefix("import ctypes\n"), {"model.onnx": model})
