"""The answer to "can I upgrade?", in the words that every report uses."""

from collections.abc import Callable

from opconform.harness.judging.verdict import Kind
from opconform.harness.results.record import ReplayResult
from opconform.harness.results.releases import Compared, Effect, Upgrade, options_of
from opconform.reports.text import one_line, plural

HEADINGS = {
    Effect.BREAKS: "Breaks",
    Effect.CHANGES: "Fails in another way",
    Effect.UNSETTLED: "Not settled",
    Effect.FIXES: "Fixes",
    Effect.SHARES: "Shares",
}
FALLS = "Takes fewer cases"


def groups(upgrade: Upgrade) -> dict[Effect, list[Compared]]:
    return {effect: bugs for effect in Effect if (bugs := upgrade.having(effect))}


def question(upgrade: Upgrade, quote: Callable[[str], str] = str) -> str:
    """With the target's options, since a run may compare its releases under several."""
    target = ",".join(
        [upgrade.newer.identity, *(each for each in options_of(upgrade.newer) if not each.startswith("label="))]
    )
    return f"Can I upgrade {quote(target)} from {upgrade.older.release} to {upgrade.newer.release}?"


def is_worse(upgrade: Upgrade) -> bool:
    return bool(upgrade.having(Effect.BREAKS) or upgrade.falls)


def is_in_doubt(upgrade: Upgrade) -> bool:
    """A finding of the older release that is not settled can only be a fix, unless the newer one no longer runs it."""
    doubts = (each.check or each.finding.target == upgrade.newer.target for each in upgrade.having(Effect.UNSETTLED))
    return upgrade.has_gaps or bool(upgrade.having(Effect.CHANGES)) or any(doubts)


def verdict(upgrade: Upgrade) -> str:
    if is_worse(upgrade):
        return "Not safely."
    return "This run cannot tell." if is_in_doubt(upgrade) else "Yes, as far as this run saw."


def tally(upgrade: Upgrade) -> str:
    count = {effect: len(upgrade.having(effect)) for effect in Effect}
    parts = [
        f"{upgrade.newer.release} breaks {count[Effect.BREAKS]:,}, fixes {count[Effect.FIXES]:,} "
        f"and shares {count[Effect.SHARES]:,}"
    ]
    if count[Effect.CHANGES]:
        parts.append(f"it fails in another way on {count[Effect.CHANGES]:,}")
    if upgrade.falls:
        parts.append(f"it takes fewer cases in {plural(len(upgrade.falls), 'place')}")
    if count[Effect.UNSETTLED]:
        parts.append(f"{count[Effect.UNSETTLED]:,} could not be settled")
    if upgrade.has_gaps:
        parts.append("not everything was checked on both")
    return "; ".join(parts) + "."


def name(upgrade: Upgrade, compared: Compared) -> str:
    """With the release of a new finding, since one id may be another bug on each."""
    finding = compared.finding
    if finding.known:
        return f"{finding.known.name} (known)"
    return f"{finding.kind} in {' + '.join(finding.ops)} [{finding.id} on {upgrade.home_of(finding).release}]"


def grounds(upgrade: Upgrade, compared: Compared) -> str:
    """What was seen on the other release. Empty for a bug that both have."""
    finding, check = compared.finding, compared.check
    own, other = upgrade.home_of(finding).release, upgrade.other_than(finding).release
    if compared.effect is Effect.SHARES:
        return ""
    if check is None:
        if compared.effect is Effect.UNSETTLED:
            return f"seen on {own}, and its case was not run on {other}"
        return f"{other} passes the same search"
    if isinstance(check.result, Kind):
        return f"{finding.kind} on {own}, {check.result} on {other}"
    if check.result is not ReplayResult.PASSED:
        return f"seen on {own}; {check.result} on {other}: {one_line(check.detail, 120)}".removesuffix(": ")
    if finding.intermittent:
        return f"its case passes on {other}, but fails only now and then on {own}"
    return f"its case passes on {other}"
