"""Ops that feed one another, which is where the passes of compilers go wrong."""

import pytest

from opconform.suites.claims import SearchClaim


@pytest.mark.searches("graph")
def test_a_graph_gives_what_its_nodes_give_one_by_one(search: SearchClaim) -> None:
    """Two to five ops, with fan-out, constants, 0-d and empty intermediates, ops beside their inverses, near no-ops,
    `shape` results used as parameters, and `add` and `full` as consumers.

    A node that fails by itself is that op's bug. The graph is at fault only if it still fails without that node.
    """
    search.holds()
