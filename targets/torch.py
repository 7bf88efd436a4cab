"""PyTorch in eager mode."""

from typing import Any, ClassVar

from opconform.cases.dtypes import DType
from opconform.cases.model import Dialect, Layout
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Job, Option, Reproducer
from opconform.targets.lowering.torch import to_function

_SCRIPT = """\
import torch


{function}

def run(inputs):
    tensors = {{name: torch.from_numpy(array) for name, array in inputs.items()}}
{to_bfloat16}    outputs = [each.cpu() for each in forward(*(each.to({device!r}) for each in tensors.values()))]
    return [(each.view(torch.uint16) if each.dtype == torch.bfloat16 else each).numpy() for each in outputs]
"""


class Torch(Adapter):
    name = package = "torch"
    summary = "PyTorch, eager"
    runner = "opconform.targets.runners.torch:TorchRunner"
    tested = "2.13.0"
    options: ClassVar = {"device": Option("cpu", "the device that holds the tensors, such as cuda", hardware=True)}
    scope = Scope(
        dialect=Dialect.TORCH,
        pad_modes=("constant", "constant", "constant", "edge", "reflect", "wrap"),
        layouts=(Layout.CONTIGUOUS, *Layout),
        offsets=(0, 0, 0, 1),
    )
    examples = 3000

    def prepare(self, job: Job) -> Any:
        return to_function(job), tuple(job.case.inputs.values()), job.case.presentation

    def reproducer(self, job: Job) -> Reproducer:
        to_bfloat16 = "".join(
            f"    tensors[{name!r}] = tensors[{name!r}].view(torch.bfloat16)\n"
            for name, tensor in job.case.inputs.items()
            if tensor.dtype is DType.BFLOAT16
        )
        device = self.settings["device"]
        return Reproducer(_SCRIPT.format(function=to_function(job), to_bfloat16=to_bfloat16, device=device))
