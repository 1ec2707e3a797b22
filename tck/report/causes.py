"""Groups a report's failures by cause."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tck.core.diagnosis import AFTER_A_RESTART, AMONG_OVERLAPPING_CALLS, ASKED_ASYNCHRONOUSLY
from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.redaction import shortened
from tck.core.symptoms import Symptom
from tck.report.report import Outcome, ScenarioResult
from tck.suite.requirements import Level

# One bug in such a code path has many symptoms, so symptoms that are seen only there count as one cause.
_PATHS = (AFTER_A_RESTART, AMONG_OVERLAPPING_CALLS, ASKED_ASYNCHRONOUSLY)
# The parts of a provider's message that vary: ids, ports, durations and the requested type, but not an HTTP status.
_VARYING = re.compile(
    r"\b(?![1-5]\d\d\b)[\w.:-]*\d[\w.:-]*|(?<![a-z<])(boolean|string|integer|float|object(?! (at|has|is)\b))(?![a-z])"
)
_WORD = re.compile(r"\w+")
# Two messages that differ in a word may well be two defects.
_FEWEST_WITH_A_RANDOM_PART = 3
# These keep a cause to about two lines, and a hostile report quick to group.
_MAX_CHARACTERS, _MAX_DETAILS, _MAX_SYMPTOM, _MAX_SAID = 8, 2, 160, 500


@dataclass(frozen=True)
class Cause:
    """Failures that one defect would explain, worst first. No other cause of the report has the same `text`."""

    text: str
    failures: tuple[ScenarioResult, ...]

    @property
    def harm(self) -> Harm:
        return _failure(self.failures[0]).harm

    @property
    def level(self) -> Level:
        return Level.firmest(failure.failure_level for failure in self.failures)

    @property
    def undeclared(self) -> list[ScenarioResult]:
        return [failure for failure in self.failures if failure.outcome is Outcome.FAILED]


def causes_of(results: Iterable[ScenarioResult]) -> tuple[Cause, ...]:
    """Groups the failures by symptom, worst first. Each failure is in exactly one cause."""
    failed = sorted((result for result in results if result.outcome.is_failure), key=_severity)
    by_symptom: dict[str, list[ScenarioResult]] = defaultdict(list)
    for result, text in zip(failed, symptom_texts(list(map(_failure, failed))), strict=True):
        by_symptom[text].append(result)
    by_path: dict[str, list[tuple[str, list[ScenarioResult]]]] = defaultdict(list)
    for text, members in by_symptom.items():
        shared = _shared_circumstances(members)
        by_path[next((path for path in _PATHS if path in shared), text)].append((_described(text, members), members))
    by_text: dict[str, list[ScenarioResult]] = defaultdict(list)
    for groups in by_path.values():
        members = [result for _, group in groups for result in group]
        by_text[", ".join([groups[0][0], *_shared_circumstances(members)])] += members
    causes = [Cause(text, tuple(sorted(members, key=_severity))) for text, members in by_text.items()]
    return tuple(sorted(causes, key=lambda c: (c.harm.rank, list(Level).index(c.level), -len(c.failures))))


def symptom_texts(failures: Sequence[Failure]) -> list[str]:
    """Returns each failure's symptom, with ids and random words masked. Failures of one cause get the same text."""
    texts = [replace(failure, said=_without_ids(failure)).text for failure in failures]
    # A word that only one failure has is random, if several failures agree on the rest.
    uses = Counter(word for text in texts for word in set(_WORD.findall(text)))
    masked = {text: _WORD.sub(lambda word: word[0] if uses[word[0]] > 1 else "…", text) for text in texts}
    spellings = Counter(masked.values())
    return [masked[text] if spellings[masked[text]] >= _FEWEST_WITH_A_RANDOM_PART else text for text in texts]


def _without_ids(failure: Failure) -> str:
    said, key = shortened(failure.said, _MAX_SAID), failure.request and failure.request.flag
    return _VARYING.sub("…", said.replace(key, "…") if key else said)


def _described(text: str, members: Sequence[ScenarioResult]) -> str:
    """Returns the symptom with its details. Nothing is masked if all the failures have the same text."""
    spellings = {_failure(result).text for result in members}
    text = shortened(" ".join((spellings.pop() if len(spellings) == 1 else text).split()), _MAX_SYMPTOM)
    details = list(dict.fromkeys(filter(None, (_failure(result).detail for result in members))))
    if not details:
        return text
    separator, room = (" ", _MAX_CHARACTERS) if all(len(detail) == 1 for detail in details) else (", ", _MAX_DETAILS)
    return f"{text} ({separator.join(details[:room] + ['…'] * (len(details) > room))})"


def _shared_circumstances(results: Sequence[ScenarioResult]) -> list[str]:
    first, *others = (_failure(result).circumstances for result in results)
    shared = set(first).intersection(*others)
    return [circumstance for circumstance in first if circumstance in shared]


def _severity(result: ScenarioResult) -> tuple[int, int]:
    return _failure(result).harm.rank, list(Level).index(result.failure_level)


def _failure(result: ScenarioResult) -> Failure:
    return result.failure or Failure.of(Symptom.UNCLASSIFIED, said=result.status.name)
