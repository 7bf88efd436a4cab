"""Runs the lowered function in eager PyTorch."""

import re
from collections.abc import Mapping

import torch

from opconform.targets.outcomes import Outputs
from opconform.targets.runner import DeclinedError, Refusal, Runner, refusals
from opconform.targets.torch.calls import call_on_device, to_bits, use_threads
from opconform.targets.torch.inputs import Inputs
from opconform.targets.torch.tensors import from_torch, load_function, to_torch, usable_device

_NO_KERNEL = re.compile(r"\"?[\w.]+\"? not implemented for '\w+'")


class TorchRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        self.device = usable_device(options["device"])

    @staticmethod
    def preload(options: Mapping[str, str]) -> None:
        torch.broadcast_shapes()  # It imports SymPy, which would cost each new worker a second.

    def versions(self) -> dict[str, str]:
        return {"torch": str(torch.__version__)}

    def run(self, payload: tuple[str, Inputs, int]) -> Outputs:
        source, inputs, threads = payload
        forward = load_function(source)
        on_cpu = self.device.type == "cpu"
        tensors = to_torch(inputs, self.device)
        use_threads(threads)
        try:
            with refusals():
                results = forward(*tensors) if on_cpu else call_on_device(forward, tensors)
        except Refusal as refusal:
            if missing := _NO_KERNEL.search(str(refusal)):
                raise DeclinedError(missing[0], str(refusal)) from None
            if not on_cpu:
                self._check_device()
            raise
        assert all(result.device == self.device for result in results), f"a result left {self.device}"
        outputs = tuple(map(from_torch, results))
        self.watch([to_bits(result) for result, output in zip(results, outputs, strict=True) if output.content])
        pairs = zip(tensors, inputs.tensors.values(), strict=True)
        intact = all(from_torch(now).content == given.to_bytes() for now, given in pairs)
        return Outputs(outputs, flaw="" if intact else "it overwrote an input")

    def _check_device(self) -> None:
        """A device-side assertion, which is how CUDA refuses a bad index, spoils the context for every later case."""
        try:
            torch.zeros(1, device=self.device).cpu()
        except RuntimeError:
            self.spent = True
