"""A compiler that takes a torch module."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.cases.model import Extents
from opconform.targets.adapter import Description, Job, Reproducer
from opconform.targets.hooks.adapter import HookAdapter
from opconform.targets.hooks.compiling.payload import Payload
from opconform.targets.python_source import identifiers
from opconform.targets.torch.adapter import Torch, describe_calls
from opconform.targets.torch.inputs import Inputs
from opconform.targets.torch.tracing import TRACEABLE_FORMS, traceable

_SOURCE = """\
import torch
from opconform.targets.hooks.compiling.calls import compiled, key_of, results_of, with_open_extents
from opconform.targets.torch.calls import to_bits, to_tensors
from opconform.targets.torch.model import Model

{functions}

loaded = {{}}


def run(inputs):
    calls = []
{calls}    model = Model(calls)
    if (key := key_of(model)) not in loaded:
        loaded[key] = compiled(compile_torch, model)
    return [to_bits(each) for each in results_of(loaded[key], model.fed, {device!r})[{first}:]]
"""


class CompilesTorch(HookAdapter):
    hook = "compile_torch"
    contract = (
        "compile_torch(module, inputs) gets a torch.nn.Module and a tuple of example tensors, and gives a callable "
        "that takes those tensors and gives the module's results"
    )
    control = "eager torch"
    ops = Torch.ops
    scope = replace(Torch.scope, invalid=False, constants=True, forms=TRACEABLE_FORMS, threads=False)
    examples = 25
    slow = True
    timeout = 120.0

    @property
    def device(self) -> str:
        return self.settings.get("device", "cpu")

    def prepare(self, job: Job) -> Payload:
        return Payload(traceable(job), Inputs.of(job.case), len(job.case.outputs), _has_open_extents(job))

    def as_control(self, payload: Payload) -> Payload:
        return payload._replace(is_control=True)

    def facts(self) -> dict[str, str]:
        """For a bug report: how the implementation is called."""
        return {}

    def describe(self, job: Job) -> Description:
        names = identifiers(job.case)
        buffers = ", ".join(names[name] for name, tensor in job.case.inputs.items() if tensor.constant)
        facts = {**self.facts(), "Device": self.device, "Buffers of the module": buffers or "none"}
        if _has_open_extents(job):
            facts["Dynamic shapes"] = "torch._dynamo.maybe_mark_dynamic, on every axis of each argument"
        return describe_calls(job, traceable(job), {**facts, "In eager mode": "the result is right"})

    def reproducer(self, job: Job) -> Reproducer:
        return self._script([job], ["inputs"])

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        if self.batch == 1:
            return super().batch_reproducer(jobs)
        return self._script(jobs, [f"inputs[{at}]" for at in range(len(jobs))])

    def _script(self, jobs: Sequence[Job], mappings: Sequence[str]) -> Reproducer:
        calls = ""
        for at, (job, mapping) in enumerate(zip(jobs, mappings, strict=True)):
            tensors = job.case.inputs.values()
            dtypes, constant = [each.dtype.value for each in tensors], [each.constant for each in tensors]
            calls += f"    given = to_tensors(list({mapping}.values()), {dtypes!r}, {self.device!r})\n"
            if _has_open_extents(job):
                calls += f"    given = [t if baked else with_open_extents(t) for t, baked in zip(given, {constant})]\n"
            calls += f"    calls.append((case{at}, list(zip(given, {constant}))))\n"
        source = _SOURCE.format(
            functions="\n\n".join(traceable(job, f"case{at}") for at, job in enumerate(jobs)),
            calls=calls,
            device=self.device,
            first=sum(len(job.case.outputs) for job in jobs[:-1]),
        )
        return Reproducer(self.script(source))


def _has_open_extents(job: Job) -> bool:
    return job.case.presentation.extents is not Extents.STATIC
