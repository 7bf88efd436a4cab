"""Ops that repeat, join, cut or extend tensors."""

import pytest

from opconform.suites.claims import SearchClaim


@pytest.mark.searches("expand")
def test_expand_broadcasts_both_ways(search: SearchClaim) -> None:
    """Valid: stretched axes, new leading axes, and a shape that is itself stretched to the input's.

    Refused: extents that clash, and negative ones.
    """
    search.holds()


@pytest.mark.searches("tile")
def test_tile_repeats_whole_axes(search: SearchClaim) -> None:
    """Valid: counts of 0, of 1, small, and around vector widths, on any axes.

    Refused: a negative count, or too few or too many counts.
    """
    search.holds()


@pytest.mark.searches("concat")
def test_concat_joins_in_order(search: SearchClaim) -> None:
    """Valid: 1 to 257 operands, equal or not, some empty or the same tensor, on any axis.

    Refused: operands that differ in rank, in dtype or off the axis, even empty ones; a bad axis.
    """
    search.holds()


@pytest.mark.searches("slice")
def test_slice_clamps_as_onnx_says(search: SearchClaim) -> None:
    """Valid: bounds inside, at and past each edge up to the int64 extremes; long and backward steps; any axes.

    Refused: a step of 0, a bad axis, lists of different lengths.
    """
    search.holds()


@pytest.mark.searches("pad")
def test_pad_extends_and_crops_each_side(search: SearchClaim) -> None:
    """Valid: each mode; amounts of 0, up to and past the axis's extent, and negative; special fill values.

    Refused: a negative result extent, or amounts for too few or too many axes.
    """
    search.holds()
