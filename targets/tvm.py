"""Apache TVM: the Relax ONNX importer, compiled for LLVM."""

from collections.abc import Sequence
from typing import Any

from opconform.cases.dtypes import REAL_DTYPES, DType
from opconform.cases.model import Extents, Spelling
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Job, Reproducer
from opconform.targets.lowering.onnx import OPSETS, stated_shape, to_model
from opconform.targets.runner import UnsupportedError

_SCRIPT = """\
import ml_dtypes
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx


def run(inputs):
    module = from_onnx(onnx.load(HERE / "model.onnx"), shape_dict={shapes!r})
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    feeds = [inputs[name].view(ml_dtypes.bfloat16) if name in {bfloat16!r} else inputs[name] for name in {fed!r}]
    result = machine["main"](*map(tvm.runtime.tensor, feeds))
    return [array(each) for each in {results}]


def array(value):
    if not isinstance(value, tvm.runtime.Tensor):  # A shape, or one of its extents.
        return np.array(value, np.int64)
    return value.numpy().view(np.uint16) if value.dtype == "bfloat16" else value.numpy()
"""


class Tvm(Adapter):
    name = "tvm"
    summary = "Apache TVM's Relax ONNX importer, compiled for LLVM"
    runner = "opconform.targets.runners.tvm:TvmRunner"
    package = "apache-tvm"
    tested = "0.27.0.post1"
    # It leaves validation to the caller: `from_onnx` turns the errors of ONNX's checker into warnings, and the mode
    # of `relax.op.take` that it uses is documented to check no bounds.
    scope = Scope(
        dtypes=REAL_DTYPES,
        invalid=False,
        constants=True,
        fed_parameters=True,
        opsets=(*OPSETS, 19, 21),
        extents=(*[Extents.STATIC] * 5, Extents.SYMBOLIC, Extents.SYMBOLIC, Extents.DYNAMIC),
        spellings=tuple(Spelling),
    )
    examples = 50
    slow = True
    timeout = 20.0

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        # These releases state no upper bound, and do not load with a later FFI.
        ffi = ["apache-tvm-ffi==0.1.12"] if version.startswith("0.25.") else []
        return [[f"{self.package}=={version}", *ffi, "onnx"]]

    def prepare(self, job: Job) -> Any:
        case = job.case
        if any(tensor.dtype.is_complex for tensor in case.inputs.values()):
            raise UnsupportedError("TVM has no complex dtypes")
        return to_model(job), _static_shapes(job), case.fed(), len(case.outputs)

    def reproducer(self, job: Job) -> Reproducer:
        model, shapes, fed, outputs = self.prepare(job)
        source = _SCRIPT.format(
            shapes=shapes,
            fed=list(fed),
            bfloat16=[name for name, tensor in fed.items() if tensor.dtype is DType.BFLOAT16],
            results="[result]" if outputs == 1 else "result",
        )
        return Reproducer(source, {"model.onnx": model})


def _static_shapes(job: Job) -> dict[str, list[int]]:
    """For `shape_dict`. Left to read the model, the importer takes an extent of 0 for a symbol."""
    fed = job.case.fed()
    return {name: list(tensor.shape) for name, tensor in fed.items() if stated_shape(job, name) == tensor.shape}
