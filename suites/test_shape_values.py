"""TOSA's shape ops. Each is also tried below, at and above the limits of the target's level.

Refused, for every op: a result whose declared length is wrong. A failed REQUIRE, such as an overflow or a division by
zero, is unpredictable and is never run.
"""

import pytest

from opconform.suites.claims import SearchClaim


@pytest.mark.searches("const_shape")
def test_const_shape_of_any_length_gives_its_values(search: SearchClaim) -> None:
    """Valid: lengths from 0 to 65, since no level limits them; negative and extreme elements."""
    search.holds()


@pytest.mark.searches("add_shape", "sub_shape", "mul_shape", "min_shape", "max_shape")
def test_shape_arithmetic_is_exact_and_signed(search: SearchClaim) -> None:
    """Valid: lengths from 0; elements of either sign, with results up to the edges of 32 and 64 bits.

    Refused: unequal lengths, even where one of them is 1.
    """
    search.holds()


@pytest.mark.searches("div_floor_shape", "div_ceil_shape", "mod_shape")
def test_shape_division_rounds_as_its_name_says(search: SearchClaim) -> None:
    """Valid: exact multiples and their neighbours; dividends of 0, below the divisor and at the top of the range.

    Refused: unequal lengths.
    """
    search.holds()


@pytest.mark.searches("exp2_shape", "log2_ceil_shape", "log2_floor_shape")
def test_powers_and_logarithms_of_two_are_exact(search: SearchClaim) -> None:
    """Valid: every exponent that the level allows; each power of two and its neighbours."""
    search.holds()


@pytest.mark.searches("concat_shape")
def test_concat_shape_joins_in_order(search: SearchClaim) -> None:
    """Valid: one input or many, of equal or unequal lengths.

    Refused: an empty input.
    """
    search.holds()


@pytest.mark.searches("slice_shape")
def test_slice_shape_keeps_a_window(search: SearchClaim) -> None:
    """Valid: windows at either end, inside, and over the whole value.

    Refused: a size below 1, a negative start, an end past the length, also where `start + size` overflows 32 bits.
    """
    search.holds()


@pytest.mark.searches("assert_equal_shape")
def test_assert_equal_shape_refuses_exactly_the_unequal(search: SearchClaim) -> None:
    """Valid: equal values and, where broadcasting is allowed, a 1 on either side.

    Refused: any other difference, in any position; unequal lengths.
    """
    search.holds()


@pytest.mark.searches("dim")
def test_dim_reads_one_extent(search: SearchClaim) -> None:
    """Valid: every axis of every rank.

    Refused: a negative axis, or one past the rank.
    """
    search.holds()
