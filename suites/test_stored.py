"""Stored cases, which run before any search."""

from opconform.suites.claims import BaselineClaim, KnownClaim, RegressionClaim


def test_regression_passes(regression: RegressionClaim) -> None:
    """Each fixture of the regressions folder, on each target.

    A target that cannot express it skips it, unless the fixture was found on that very target: then it fails.
    """
    regression.holds()


def test_known_failure_still_shows(known_failure: KnownClaim) -> None:
    """Each known failure's fixture, on its own target. If it passes now, the entry is stale and absorbs nothing."""
    known_failure.holds()


def test_finding_of_the_baseline_is_fixed(earlier_finding: BaselineClaim) -> None:
    """Each finding of the run that `--baseline` names. It fails until it is fixed or recorded as known."""
    earlier_finding.holds()
