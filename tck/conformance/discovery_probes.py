"""Runs each capability's probes first, so that discovery can skip the other scenarios of an absent capability."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tck.conformance.attempts import AttemptLog
from tck.conformance.discovery_rules import RULES, Lacks, Probed, Shows, with_dependants
from tck.conformance.repeats import JudgedAttempt
from tck.core.flags import FlagSet
from tck.report.attempt import AttemptResult


class Probing:
    """Tells the scheduler which scenarios to run, from the attempts so far. By default that is all, in any order.

    `tags` has each scenario's capabilities, and `probes` the positions of the scenarios that decide a capability.
    """

    def __init__(
        self,
        log: AttemptLog,
        tags: Sequence[Sequence[str]] = (),
        probes: Mapping[str, Sequence[int]] | None = None,
        flags: Any = None,
    ) -> None:
        self._log, self._probes = log, probes or {}
        self._tags = [set(own) for own in tags] or [set() for _ in log.scenarios]
        self._flags = FlagSet.from_flagd(flags or {"flags": {}})
        self._is_probe = {position for positions in self._probes.values() for position in positions}
        # Once a provider has been built, its optional members are known.
        self._first = [position for position, own in enumerate(tags) if not own][:1]

    def rank(self, position: int) -> int:
        """Scenarios run in the order of their ranks."""
        return 0 if position in self._first else 1 if position in self._is_probe else 2

    def runnable(self, positions: Iterable[int]) -> Iterator[int]:
        """Yields the probes, and the scenarios whose capabilities have been probed and are not absent."""
        lacking, (absent, undecided) = self._lacking(), self._decide()
        for position in positions:
            if self._tags[position].isdisjoint(lacking if position in self._is_probe else {*absent, *undecided}):
                yield position

    def unrun(self) -> list[int]:
        return [position for position, attempts in enumerate(self._log.scenarios) if not attempts]

    def absent(self) -> dict[str, str]:
        return self._decide()[0]

    def worth_repeating(self) -> list[Sequence[JudgedAttempt]]:
        """Returns each scenario's attempts, but none where its failure is not held against the provider."""
        absent = self.absent()
        return [
            attempts if tags.isdisjoint(absent) or not _is_settled(attempts) else ()
            for tags, attempts in zip(self._tags, self._log.scenarios, strict=True)
        ]

    def _lacking(self) -> dict[str, str]:
        members, rules = self._log.implements, {tag: RULES[tag] for tag in self._probes}
        lacks = {tag: rule for tag, rule in rules.items() if isinstance(rule, Lacks) and members is not None}
        return with_dependants({tag: rule.reason for tag, rule in lacks.items() if rule.member not in (members or ())})

    def _decide(self) -> tuple[dict[str, str], set[str]]:
        """Returns the absent capabilities with the reasons, and those whose probes have yet to run."""
        lacking = self._lacking()
        absent, undecided = dict(lacking), set()
        for tag, positions in self._probes.items():
            probes = [self._log.scenarios[p] for p in positions if self._tags[p].isdisjoint(lacking)]
            if not all(map(_is_settled, probes)):
                undecided.add(tag)
            elif isinstance(rule := RULES[tag], Shows) and rule.holds(self._probed(probes)):
                absent[tag] = rule.reason
        return with_dependants(absent), undecided

    def _probed(self, probes: Sequence[Sequence[JudgedAttempt]]) -> Probed:
        silent = (AttemptResult.EXCUSED, AttemptResult.NOT_TESTED)
        attempts = [one.attempt for probe in probes for one in probe if one.result not in silent]
        observations = [seen for attempt in attempts for step in attempt.steps for seen in step.observations]
        return Probed([attempt.failures for attempt in attempts], observations, self._flags)


def _is_settled(attempts: Sequence[JudgedAttempt]) -> bool:
    return bool(attempts) and attempts[-1].result is not AttemptResult.EXCUSED
