"""Writes the known failure for a finding."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opconform.cases.errors import InputError
from opconform.cases.files import Fixture
from opconform.cases.model import Dialect
from opconform.harness.findings.identity import marks
from opconform.harness.findings.shrinking.reducer import CAUSES
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.judging.messages import gist
from opconform.harness.judging.severity import Severity
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.verdict import Failure, Kind
from opconform.harness.known.entries import Entry
from opconform.harness.known.probing import Probe
from opconform.harness.known.regions import Sample, conditions
from opconform.harness.known.versions import release_of, spanning
from opconform.oracles.evaluate import Expectation, expect

_ACROSS_LINES = "(?s)"
_ANY_MESSAGE = "^"
_CHOICE = re.compile(r"(?:\\.|[^|\\])+", re.DOTALL)
"""One alternative of a pattern that we wrote."""


@dataclass(frozen=True)
class Draft:
    """An entry that has its symptom, and still lacks its name, its fixture's path and its region."""

    fixture: Fixture
    stored: StoredFinding
    fields: Mapping[str, Any]

    @classmethod
    def of(cls, fixture: Fixture, reason: str, origin: Path) -> "Draft":
        stored = StoredFinding.of(fixture)
        if not stored.target or stored.kind is None:
            raise InputError(
                f"{origin}: it is a case and not a finding; replay it, and promote the file that the replay writes"
            )
        fields: dict[str, Any] = {"target": stored.target, "kind": stored.kind.value}
        if stored.severity:
            fields["severity"] = stored.severity.value
        if stored.difference:
            fields["difference"] = stored.difference.value
        elif stored.broken_rule:
            fields["rule"] = stored.broken_rule
        elif stored.kind not in (Kind.WRONG_SHAPE, Kind.WRONG_DTYPE, Kind.HANG):
            said = gist(stored.message) if stored.kind is Kind.REFUSED else stored.detail
            fields["message"] = _pattern(said, stored.message)
        fields["reason"] = reason
        if stored.intermittent:
            fields["intermittent"] = True
        return cls(fixture, stored, fields)

    @property
    def failure(self) -> Failure:
        """As the file records it."""
        stored = self.stored
        assert stored.kind is not None
        return Failure(
            stored.kind, stored.detail, stored.message, rule_name=stored.broken_rule, difference=stored.difference
        )

    @property
    def expectation(self) -> Expectation:
        """As far as it can be told without the target."""
        dialect = self.fixture.options.get("dialect", "").lower()
        return expect(self.fixture.case, Dialect(dialect if dialect in list(Dialect) else "onnx"), values=False)

    def start_probe(self, tester: Tester) -> Probe | None:
        """None if the fixture alone does not fail on this target as it did."""
        case = self.fixture.case
        if case.preceded_by or self.stored.intermittent:
            return None
        trial = tester.check(case, fresh=True)
        bare = as_entry({**self.fields, "when": self._bare_condition()})
        if not (failure := next(filter(bare.has_symptom, trial.verdict.failures), None)):
            return None
        cause = marks(trial)
        if self.stored.cause is not None:
            cause &= replace(self.stored.cause, feeds=cause.feeds)
        probe = Probe(tester, bare, trial, failure, cause)
        return probe if probe.failed else None

    def entry(self, probe: Probe | None) -> dict[str, Any]:
        """For the region in which the probe failed; without one, for the fixture's own dtype, rank and boundaries."""
        if probe is None:
            sample = Sample.of(self.fixture.case, self.expectation.facts[0])
            return self._entry(conditions([sample], [], CAUSES & sample.traits), self.stored.versions, {})
        tester = probe.tester
        options = {key: value for key, value in tester.target.spec.options.items() if key in tester.adapter.options}
        return self._entry(probe.conditions(), tester.versions, options)

    def _entry(
        self, found: list[dict[str, Any]], versions: Mapping[str, str], options: Mapping[str, str]
    ) -> dict[str, Any]:
        bare = self._bare_condition()
        when = [
            bare | each | ({"traits": sorted({*each.get("traits", ()), "graph"})} if "traits" in bare else {})
            for each in found
        ]
        seen = spanning(filter(None, map(release_of, (versions, self.stored.versions))))
        where = {"target": self.fixture.target, "versions": seen, "options": dict(options)}
        return {key: part for key, part in where.items() if part} | {**self.fields, "when": when}

    def _bare_condition(self) -> dict[str, Any]:
        """The first node's op, and those of the nodes that read it, one after another."""
        nodes = self.fixture.case.nodes
        when: dict[str, Any] = {"op": nodes[0].op}
        last, made = when, set(nodes[0].outputs)
        for node in nodes[1:]:
            if made.intersection(node.operands()):
                last["feeds"] = {"op": node.op}
                last, made = last["feeds"], set(node.outputs)
        if len(nodes) > 1 and "feeds" not in when:
            when["traits"] = ["graph"]
        return when


def as_entry(fields: Mapping[str, Any]) -> Entry:
    """Before it has a name and a place."""
    return Entry(name="draft", fixture="draft", **fields)


def joined(first: dict[str, Any], other: dict[str, Any], failures: Iterable[Failure]) -> dict[str, Any] | None:
    """One entry for two places where a bug shows, if one can describe all of their failures."""
    if any(first.get(key) != other.get(key) for key in ("target", "versions", "options", "intermittent")):
        return None
    entry = dict(first)
    for key in ("kind", "difference", "rule"):
        if words := list(dict.fromkeys([*_listed(first, key), *_listed(other, key)])):
            entry[key] = words if len(words) > 1 else words[0]
    patterns = [*_listed(first, "message"), *_listed(other, "message")]
    if patterns:
        flags = _ACROSS_LINES if any(each.startswith(_ACROSS_LINES) for each in patterns) else ""
        choices = (choice for each in patterns for choice in _CHOICE.findall(each.removeprefix(_ACROSS_LINES)))
        entry["message"] = flags + "|".join(dict.fromkeys(choices))
    if severities := [*_listed(first, "severity"), *_listed(other, "severity")]:
        entry["severity"] = min(severities, key=lambda each: Severity(each).order)
    entry["when"] = [*entry.pop("when"), *(each for each in other["when"] if each not in first["when"])]
    takes_any_message = len(set(patterns)) > 1 and _ANY_MESSAGE in patterns
    return entry if not takes_any_message and all(map(as_entry(entry).has_symptom, failures)) else None


def _listed(entry: Mapping[str, Any], key: str) -> list[str]:
    given = entry.get(key, [])
    return given if isinstance(given, list) else [given]


def _pattern(said: str, message: str) -> str:
    """The last words of the gist, in order. The first are mostly the target's boilerplate."""
    pattern: list[str] = []
    rest = message
    for word in said.split():
        _, found, after = rest.partition(word)
        if found:
            pattern, rest = [*pattern, re.escape(word)], after
    flags = _ACROSS_LINES if "\n" in message else ""
    return flags + ".*?".join(pattern[-8:]) or _ANY_MESSAGE
