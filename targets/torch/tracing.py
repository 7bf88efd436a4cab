"""The lowering to torch, for a target that traces it."""

from dataclasses import replace

from opconform.cases.model import Case, Node
from opconform.targets.adapter import Job
from opconform.targets.runner import UnsupportedError
from opconform.targets.torch.lowering import FORMS, to_function

_WITHOUT_OUT = (replace(each, words=tuple(word for word in each.words if "out=" not in word)) for each in FORMS)
TRACEABLE_FORMS = tuple(each for each in _WITHOUT_OUT if each.words)
"""torch.export takes functions that return their results."""
_NEEDS_A_CHECK = "a parameter that depends on a tensor's values needs torch._check, which the lowering lacks"
"""See "Dynamic Data-Dependent Control Flow" in the torch.export Programming Model."""


def traceable(job: Job, name: str = "forward") -> str:
    """The lowered function, with each parameter that is a tensor's shape written out, as torch.export would."""
    shapes = {
        node.output: job.type_of(node.inputs[0]).shape[node.args.get("start") : node.args.get("end")]
        for node in job.case.nodes
        if node.op == "shape"
    }

    computed_ranges = {
        node.output for node in job.case.nodes if node.op == "arange" and not job.case.inputs.keys() >= set(node.inputs)
    }

    def resolved(node: Node) -> Node:
        args = dict(node.args)
        for key, held in node.references().items():
            if held in shapes:
                args[key] = shapes[held]
            elif held not in job.case.inputs:
                raise UnsupportedError(_NEEDS_A_CHECK)
        if node.op == "select" and node.inputs[0] in computed_ranges:  # Its index must be checked against the length.
            raise UnsupportedError(_NEEDS_A_CHECK)
        return replace(node, args=args)

    case: Case = replace(job.case, nodes=tuple(map(resolved, job.case.nodes)))
    return to_function(replace(job, case=case), name)
