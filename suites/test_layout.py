"""Ops that keep each element exactly once."""

import pytest

from opconform.suites.claims import SearchClaim


@pytest.mark.searches("reshape")
def test_reshape_keeps_row_major_order(search: SearchClaim) -> None:
    """Valid: merged, split, shuffled and unchanged shapes, with a -1, with zero extents, to and from rank 0.

    Refused: another size, two -1s, a -1 beside a 0, any other negative extent.
    """
    search.holds()


@pytest.mark.searches("transpose")
def test_transpose_permutes_axes(search: SearchClaim) -> None:
    """Valid: every permutation up to rank 5; above it, the identity, reversals, swaps, moves and shuffles.

    Refused: a repeated, missing, surplus or out-of-range axis.
    """
    search.holds()


@pytest.mark.searches("squeeze")
def test_squeeze_drops_the_named_unit_axes(search: SearchClaim) -> None:
    """Valid: some or all of the axes of extent 1, in any order and of either sign.

    Refused: an axis out of range and, in ONNX, one whose extent is not 1.
    """
    search.holds()


@pytest.mark.searches("unsqueeze")
def test_unsqueeze_adds_unit_axes_where_the_result_has_them(search: SearchClaim) -> None:
    """Valid: one or more axes, in any order and of either sign.

    Refused: an axis out of range or listed twice.
    """
    search.holds()
