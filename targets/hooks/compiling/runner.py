"""Gives any number of cases to a compiler as one module, and calls what comes back."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch

from opconform.cases.model import ForeignDTypeError
from opconform.targets.hooks.compiling.calls import compiled, key_of, results_of, with_open_extents
from opconform.targets.hooks.compiling.payload import Payload
from opconform.targets.hooks.runner import Hook, HookRunner
from opconform.targets.outcomes import Foreign, Outcome, Outputs
from opconform.targets.runner import refusals
from opconform.targets.torch.calls import to_bits
from opconform.targets.torch.model import Model
from opconform.targets.torch.tensors import from_torch, load_function, to_torch, usable_device


class CompileRunner(HookRunner):
    shares_modules = False
    """Whether its adapter makes batches. If not, cases that come together are a history, and run one by one."""

    def __init__(self, hook: Hook, device: str = "cpu") -> None:
        super().__init__(hook)
        self.device = usable_device(device)
        torch.set_num_threads(1)

    def versions(self) -> dict[str, str]:
        return super().versions() | {"torch": str(torch.__version__)}

    def run(self, payload: Payload) -> Outcome:
        return self._run_together([payload])[0]

    def run_batch(self, payloads: Sequence[Payload]) -> list[Outcome]:
        """Only cases that eager torch runs share a module, since one that it refuses would cost the batch a split."""
        if not self.shares_modules:
            return super().run_batch(payloads)
        eager = [self.attempt(payload._replace(is_control=True)) for payload in payloads]
        sound = [payload for payload, outcome in zip(payloads, eager, strict=True) if isinstance(outcome, Outputs)]
        together = iter(self._run_together(sound) if sound else ())
        return [next(together) if isinstance(outcome, Outputs) else outcome for outcome in eager]

    def _run_together(self, payloads: Sequence[Payload]) -> list[Outcome]:
        model = Model([self._call_of(payload) for payload in payloads])
        if payloads[0].is_control:
            with refusals():
                results = results_of(model, model.fed, str(self.device))
        else:
            results = self._compiled_results(model, [payload.source for payload in payloads])
        self.watch([to_bits(each) for each in results if each.numel()])
        left, counts = iter(results), [payload.outputs for payload in payloads]
        if len(results) != sum(counts):
            return [_outcome(results)] * len(payloads)
        return [_outcome(list(islice(left, count))) for count in counts]

    def _compiled_results(self, model: Model, sources: Sequence[str]) -> Sequence[Any]:
        with self.hook.guard():
            function = self.once((*sources, *key_of(model)), lambda: compiled(self.hook.function, model))
        if not callable(function):
            raise self.misuse("a callable", function)
        with self.hook.guard():
            results = results_of(function, model.fed, str(self.device))
        for each in results if isinstance(results, list | tuple) else [results]:
            if not isinstance(each, torch.Tensor):
                raise self.misuse("a callable that gives tensors", each)
        return list(results)

    def _call_of(self, payload: Payload) -> tuple[Any, list[tuple[Any, bool]]]:
        constant = [tensor.constant for tensor in payload.inputs.tensors.values()]
        inputs = list(zip(to_torch(payload.inputs, self.device), constant, strict=True))
        if payload.has_open_extents:
            inputs = [(tensor if baked else with_open_extents(tensor), baked) for tensor, baked in inputs]
        return load_function(payload.source), inputs


def _outcome(results: Sequence[Any]) -> Outcome:
    try:
        return Outputs(tuple(map(from_torch, results)))
    except ForeignDTypeError as error:
        return Foreign(str(error))
