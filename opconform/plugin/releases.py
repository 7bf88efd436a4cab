"""Once the searches have ended, runs each release's findings on its neighbours."""

from collections.abc import Iterator
from contextlib import closing, suppress

from opconform.cases.errors import InputError
from opconform.cases.files import read_fixture
from opconform.harness.plan import Plan
from opconform.harness.pool import TargetPool
from opconform.harness.replay import Stored, replay
from opconform.harness.results.record import CrossCheck, Results
from opconform.harness.results.releases import wanted_checks


def cross_checks(plan: Plan, results: Results) -> Iterator[CrossCheck]:
    """They add no findings and no counts. A case that cannot be run gets no check, and so stays unsettled."""
    specs = {each.spec.typed: each.spec for each in plan.targets}
    with closing(TargetPool(plan.known, lambda event: None, plan.request.timeout)) as pool:
        for target, findings in wanted_checks(results).items():
            for finding in findings:
                with suppress(InputError):
                    stored = Stored(finding.fixture, read_fixture(plan.request.out / finding.fixture))
                    for done in replay(pool.triage(specs[target]), [stored]):
                        symptom = done.bugs[0].finding.symptom if done.bugs else ""
                        yield CrossCheck(finding.fixture, target, done.row.result, done.row.detail, symptom)
