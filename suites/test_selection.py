"""Ops that pick elements.

Every search, here and in the other suites, covers all dtypes, ranks 0 to 9, a zero extent in every position, extents
around vector widths, 2^8 and 2^16, special values, and each presentation that the target has. Where the target has a
limit profile, it also covers both sides of each limit.
"""

import pytest

from opconform.suites.claims import SearchClaim


@pytest.mark.searches("select")
def test_select_drops_one_axis(search: SearchClaim) -> None:
    """Valid: any axis and index, from the front or from the end, down to a result of rank 0.

    Refused: an axis or an index just out of range, or far enough out to wrap in 32 bits.
    """
    search.holds()


@pytest.mark.searches("select_v2")
def test_select_v2_broadcasts_three_ways(search: SearchClaim) -> None:
    """Valid: every pattern of broadcasting, with mixed, uniform and nearly uniform conditions.

    Refused: shapes that clash, even where one is empty; a condition that is not bool; x and y of two dtypes.
    """
    search.holds()


@pytest.mark.searches("gather_elements")
def test_gather_elements_reads_one_element_per_index(search: SearchClaim) -> None:
    """Valid: int32 and int64 indices, longer or shorter than the axis, smaller off it, empty and, in ONNX, negative.

    Refused: one index out of range; indices of another rank or dtype, or larger off the axis; a bad axis.
    """
    search.holds()
