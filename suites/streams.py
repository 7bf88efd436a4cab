"""The cases that a search gives to a target."""

from dataclasses import replace

from opconform.cases.focus import NO_FOCUS, Focus
from opconform.harness.judging.tester import Tester
from opconform.strategies.stream import POOL, Stream


def stream_for(
    tester: Tester, op: str, seed: int, focus: Focus = NO_FOCUS, lacks: frozenset[str] = frozenset()
) -> Stream:
    """Its graphs hold none of the ops that the target `lacks`."""
    scope, adapter = tester.scope_of(op), tester.adapter
    scope = replace(scope, graph_ops=tuple(each for each in scope.graph_ops if each not in lacks))
    picks = adapter.picks if adapter.slow else POOL
    dear = frozenset(adapter.dear)
    return Stream(op, seed, scope, tester.target.profile, tester.decides, picks, focus, dear, adapter.series_after)
