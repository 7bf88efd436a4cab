"""What a memory planner knows about a value."""

from itertools import takewhile

from benchmarks.production.model import Value

VIEWS = ("reshape", "squeeze", "unsqueeze", "flatten")


def made_before(out: Value) -> list[Value]:
    """The results of the nodes before its own. A trace holds those of the later nodes too."""
    nodes = takewhile(lambda node: out.name not in node.outputs, out.call.case.nodes)
    return [out.call.values[name] for node in nodes for name in node.outputs]


def is_read_later(out: Value, value: Value) -> bool:
    """Whether the caller, or a node after that of `out`, reads the value."""
    later = takewhile(lambda node: out.name not in node.outputs, reversed(out.call.case.nodes))
    return value.name in out.call.case.outputs or any(value.name in node.inputs for node in later)
