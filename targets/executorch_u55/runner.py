"""Asks the Ethos-U partitioner about a case on fake tensors, and compiles some of what it takes with Vela."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import torch
from executorch.exir.dialects._ops import ops

from opconform.targets.executorch.exporting import (
    loaded_versions,
    root_refusals,
    torch_mismatch,
    tracing,
    warm_up,
)
from opconform.targets.executorch_u55.calls import Partitioner, export_on_shapes, partition, partition_and_compile
from opconform.targets.outcomes import Decision
from opconform.targets.runner import Runner
from opconform.targets.torch.tensors import load_function

_ATEN, _EDGE = torch.ops.aten, ops.edge.aten
_EDGE_OPS = {
    _ATEN.select.int: _EDGE.select_copy.int,
    _ATEN.reshape.default: _EDGE.view_copy.default,
    _ATEN.permute.default: _EDGE.permute_copy.default,
    _ATEN.slice.Tensor: _EDGE.slice_copy.Tensor,
    _ATEN.where.self: _EDGE.where.self,
    _ATEN.gather.default: _EDGE.gather.default,
    _ATEN.clamp.default: _EDGE.clamp.default,
}


def partition_quickly(program: Any) -> tuple[bool, str]:
    """`partition` at a tenth of the cost, for a program in which `to_edge` would only rename the operators."""
    calls = [node for node in program.graph.nodes if node.op == "call_function"]
    if not all(node.target in _EDGE_OPS for node in calls):
        return partition(program)
    for node in calls:
        node.target = _EDGE_OPS[node.target]
        node.meta["val"] = node.meta["val"].new_empty(node.meta["val"].shape)
    output = program.graph.output_node()
    output.meta["val"] = tuple(node.meta["val"] for node in output.args[0])
    partitioner = Partitioner()
    partitioner.partition(program)
    return partitioner.decision()


class U55Runner(Runner):
    decides = True

    def __init__(self, options: Mapping[str, str]) -> None:
        self.learnt = torch_mismatch()

    def versions(self) -> dict[str, str]:
        return loaded_versions("ethos-u-vela")

    def run(self, payload: tuple[str, Sequence[tuple[str, Sequence[int]]], bool]) -> Decision:
        source, types, compiles = payload
        function = load_function(source)
        with tracing():
            program = export_on_shapes(function, types)
        # Vela prints a summary of every network.
        with root_refusals(), redirect_stdout(io.StringIO()):
            accepted, reason = partition_quickly(program)
            if accepted and compiles:
                accepted, reason = partition_and_compile(export_on_shapes(function, types))
        return Decision(accepted, reason)


warm_up()
