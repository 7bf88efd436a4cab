"""Exports a function on fake tensors, and gives it to the Ethos-U partitioner."""

from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.backend.utils import WhyNoPartitionReporter
from torch._subclasses import FakeTensorMode

from opconform.targets.torch.model import Model


class Partitioner(EthosUPartitioner):  # type: ignore[misc]
    """The real one, which also keeps the nodes that it left to the CPU, each with its reason."""

    def __init__(self) -> None:
        super().__init__(EthosUCompileSpec("ethos-u55-128"))

    def partition(self, exported_program: Any) -> Any:
        with mock.patch.object(WhyNoPartitionReporter, "report_reject") as report:
            result = super().partition(exported_program)
        reasons = dict(call.args for call in reversed(report.call_args_list))
        self.calls = [node for node in exported_program.graph.nodes if node.op == "call_function"]
        self.left = {node: reasons.get(node, "") for node in self.calls if "delegation_tag" not in node.meta}
        return result

    def decision(self) -> tuple[bool, str]:
        if not self.calls:
            return False, "The export leaves no operator to delegate."
        return not self.left, next(iter(self.left.values()), "")


def export_on_shapes(function: Callable[..., Any], types: Sequence[tuple[str, Sequence[int]]]) -> Any:
    with FakeTensorMode():
        fed = tuple(torch.empty(shape, dtype=getattr(torch, dtype)) for dtype, shape in types)
    return torch.export.export(Model([(function, [(tensor, False) for tensor in fed])]), fed)


def partition(program: Any) -> tuple[bool, str]:
    partitioner = Partitioner()
    edge = to_edge(program, compile_config=EdgeCompileConfig(_check_ir_validity=False))
    partitioner.partition(edge.exported_program())
    return partitioner.decision()


def partition_and_compile(program: Any) -> tuple[bool, str]:
    partitioner = Partitioner()
    config = EdgeCompileConfig(_check_ir_validity=False)
    to_edge_transform_and_lower(program, partitioner=[partitioner], compile_config=config)
    return partitioner.decision()
