"""Failures grouped by cause, from their evidence alone, and what a report comes to."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tck.core.diagnosis import AFTER_A_RESTART, AMONG_OVERLAPPING_CALLS, ASKED_ASYNCHRONOUSLY
from tck.core.harm import Diagnosis, Harm
from tck.core.observations import Evaluation
from tck.core.redaction import shortened
from tck.report.report import Outcome, ScenarioResult
from tck.suite.requirements import Level

# One bug on such a path shows in many ways, so symptoms that are seen only there have one cause.
_PATHS = (AFTER_A_RESTART, AMONG_OVERLAPPING_CALLS, ASKED_ASYNCHRONOUSLY)
# In a provider's own words: ids, ports, durations and the type that was asked for. An HTTP status stays.
_VARYING = re.compile(
    r"\b(?![1-5]\d\d\b)[\w.:-]*\d[\w.:-]*|(?<![a-z<])(boolean|string|integer|float|object(?! (at|has|is)\b))(?![a-z])"
)
_WORD = re.compile(r"\w+")
_FEWEST_WITH_A_RANDOM_PART = 3
_MAX_DETAILS, _MAX_SYMPTOM, _MAX_READINGS = 8, 160, 8


@dataclass(frozen=True)
class Cause:
    """Failures that one defect would explain, worst first. No other cause of the report has the same `text`."""

    text: str
    failures: tuple[ScenarioResult, ...]

    @property
    def harm(self) -> Harm:
        return _diagnosis(self.failures[0]).harm

    @property
    def level(self) -> Level:
        return Level.firmest(failure.level for failure in self.failures)

    @property
    def unexcused(self) -> list[ScenarioResult]:
        return [failure for failure in self.failures if failure.outcome is Outcome.FAILED]


@dataclass(frozen=True)
class Assessment:
    """`musts` counts the outcomes of the suite's scenarios of that level. A known deviation is a failure here."""

    musts: Counter[Outcome]
    causes: tuple[Cause, ...]
    # Scenarios of the suite that may be MUSTs, and did not pass.
    unknown: int

    @property
    def broken(self) -> int:
        return self.musts[Outcome.FAILED] + self.musts[Outcome.KNOWN_DEVIATION]

    @property
    def meets_every_must(self) -> bool | None:
        """None if that cannot be told."""
        if self.broken:
            return False
        return True if self.musts[Outcome.PASSED] and not (self.unknown or self.musts[Outcome.NOT_TESTED]) else None


def assess(results: Sequence[ScenarioResult]) -> Assessment:
    own = [result for result in results if not result.scenario.is_extension]
    return Assessment(
        Counter(result.outcome for result in own if result.level is Level.MUST),
        causes_of(results),
        sum(r.level is Level.UNKNOWN and (r.outcome.is_failure or r.outcome is Outcome.NOT_TESTED) for r in own),
    )


def causes_of(results: Iterable[ScenarioResult]) -> tuple[Cause, ...]:
    """Worst first. Each failure is in exactly one."""
    failures = sorted((result for result in results if result.outcome.is_failure), key=_severity)
    by_path: dict[str, list[_Group]] = defaultdict(list)
    for group in sorted(_by_symptom(failures), key=lambda group: _severity(group.failures[0])):
        shared = _shared_circumstances(group.failures)
        by_path[next((path for path in _PATHS if path in shared), group.symptom)].append(group)
    by_text: dict[str, list[ScenarioResult]] = defaultdict(list)
    for groups in by_path.values():
        members = [failure for group in groups for failure in group.failures]
        by_text[", ".join([groups[0].text, *_shared_circumstances(members)])] += members
    causes = [Cause(text, tuple(sorted(members, key=_severity))) for text, members in by_text.items()]
    return tuple(sorted(causes, key=lambda c: (c.harm.rank, list(Level).index(c.level), -len(c.failures))))


@dataclass(frozen=True)
class _Group:
    symptom: str
    text: str
    failures: Sequence[ScenarioResult]


def _by_symptom(failures: Sequence[ScenarioResult]) -> Iterator[_Group]:
    """Failures go by their likeliest reading, unless all of those also fit one that explains more."""
    readings = _comparable_readings(failures)
    alike: dict[str, list[int]] = defaultdict(list)
    for number, own in enumerate(readings):
        alike[own[0]].append(number)
    fitting = {
        first: [reading for reading in readings[numbers[0]] if all(reading in readings[n] for n in numbers)]
        for first, numbers in alike.items()
    }
    explained: Counter[str] = Counter()
    for first, own in fitting.items():
        explained.update(dict.fromkeys(own, len(alike[first])))
    chosen: dict[str, list[int]] = defaultdict(list)
    for first, own in fitting.items():
        chosen[max(own, key=explained.__getitem__)] += alike[first]
    for reading, numbers in chosen.items():
        members = [(failures[n], readings[n].index(reading)) for n in sorted(numbers)]
        yield _Group(reading, _text(reading, members), [failure for failure, _ in members])


def _comparable_readings(failures: Sequence[ScenarioResult]) -> list[list[str]]:
    """Symptoms without what varies. A word that only one failure has is random, if several agree on the rest."""
    readings = [[_without_ids(text, f) for text in _diagnosis(f).symptoms[:_MAX_READINGS]] for f in failures]
    uses = Counter(word for own in readings for word in set(_WORD.findall(" ".join(own))))

    def without_rare_words(reading: str) -> str:
        return _WORD.sub(lambda word: word[0] if uses[word[0]] > 1 else "…", reading)

    masked = {reading: without_rare_words(reading) for own in readings for reading in own}
    spellings = Counter(masked.values())
    return [[masked[r] if spellings[masked[r]] >= _FEWEST_WITH_A_RANDOM_PART else r for r in own] for own in readings]


def _without_ids(symptom: str, failure: ScenarioResult) -> str:
    """Our own words come before the first colon, and the provider's after it."""
    ours, colon, theirs = shortened(symptom, 500).partition(": ")
    keys = {seen.request.flag for seen in failure.observations if isinstance(seen, Evaluation) and seen.request.flag}
    for key in sorted(keys, key=len, reverse=True) if theirs else ():
        theirs = theirs.replace(key, "…")
    return ours + colon + _VARYING.sub("…", theirs)


def _text(reading: str, members: Sequence[tuple[ScenarioResult, int]]) -> str:
    """`members` have the position of the reading among their symptoms."""
    spellings = {_diagnosis(failure).symptoms[position] for failure, position in members}
    text = shortened(" ".join((spellings.pop() if len(spellings) == 1 else reading).split()), _MAX_SYMPTOM)
    details = list(
        dict.fromkeys(d for failure, position in members if not position for d in _diagnosis(failure).details)
    )
    if not details:
        return text
    separator, room = (" ", _MAX_DETAILS) if all(len(detail) == 1 for detail in details) else (", ", 2)
    return f"{text} ({separator.join(details[:room] + ['…'] * (len(details) > room))})"


def _shared_circumstances(failures: Sequence[ScenarioResult]) -> list[str]:
    first, *others = (_diagnosis(failure).circumstances for failure in failures)
    shared = set(first).intersection(*others)
    return [circumstance for circumstance in first if circumstance in shared]


def _severity(failure: ScenarioResult) -> tuple[int, int]:
    return _diagnosis(failure).harm.rank, list(Level).index(failure.level)


def _diagnosis(failure: ScenarioResult) -> Diagnosis:
    return failure.diagnosis or Diagnosis(Harm.UNKNOWN, (failure.status.name,))
