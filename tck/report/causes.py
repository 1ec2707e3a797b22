"""Groups a report's failures by cause: first by symptom, and then by what the failures of two symptoms share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tck.core.answers import GENERAL_ERRORS
from tck.core.diagnosis import AFTER_A_RESTART, AMONG_OVERLAPPING_CALLS, ASKED_ASYNCHRONOUSLY
from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.observations import Evaluation
from tck.core.redaction import shortened
from tck.core.symptoms import GUESSES, Symptom
from tck.core.values import same
from tck.report.phrases import changes_a_flag
from tck.report.report import Outcome, ScenarioResult
from tck.suite.requirements import Level

_ASKED_AGAIN = "when asked again"
# One bug in such a code path has many symptoms, so symptoms that are seen only there count as one cause.
_PATHS = (AFTER_A_RESTART, AMONG_OVERLAPPING_CALLS, ASKED_ASYNCHRONOUSLY, "beside a second instance", _ASKED_AGAIN)
# Tracking and shutdown meet an outage in code of their own.
_PATHS_OF_ANSWERS_AND_EVENTS = ("with a dead backend", "with an outage")
# Any wrong value has one of these, so having it in common shows nothing.
_UNSPECIFIC = (Symptom.VALUE_CHANGED, Symptom.WRONG_BOOLEAN)
# A provider that gives the code default where a value is due does so in these cases too.
_SILENT = (
    Symptom.SILENT_MISSING_FLAG,
    Symptom.SILENT_MISMATCH,
    Symptom.SILENT_BACKEND_FAILURE,
    Symptom.WRONG_TYPE_SERVED,
)
# The parts of a provider's message that vary: ids, ports, durations and the requested type, but not an HTTP status.
_VARYING = re.compile(
    r"\b(?![1-5]\d\d\b)[\w.:-]*\d[\w.:-]*|(?<![a-z<])(boolean|string|integer|float|object(?! (at|has|is)\b))(?![a-z])"
)
_QUOTED = re.compile(r"'[^']*'")
_WORD = re.compile(r"\w+")
# Two messages that differ in a word may well be two defects.
_FEWEST_WITH_A_RANDOM_PART = 3
# These keep a cause to about two lines, and a hostile report quick to group.
_MAX_CHARACTERS, _MAX_DETAILS, _MAX_SYMPTOM, _MAX_SAID = 8, 2, 160, 500


@dataclass(frozen=True)
class Cause:
    """Failures that one defect would explain, worst first. No other cause of the report has the same `text`.

    `text` says what was seen in the `typical` ones. The rest have other symptoms, and are here by a guess.
    """

    text: str
    failures: tuple[ScenarioResult, ...]
    typical: tuple[ScenarioResult, ...]

    @property
    def guess(self) -> str | None:
        """What commonly lies behind its symptom."""
        return GUESSES.get(_failure(self.typical[0]).symptom)

    @property
    def harm(self) -> Harm:
        return _failure(self.failures[0]).harm

    @property
    def level(self) -> Level:
        return Level.firmest(failure.failure_level for failure in self.failures)

    @property
    def undeclared(self) -> list[ScenarioResult]:
        return [failure for failure in self.failures if failure.outcome is Outcome.FAILED]


@dataclass(eq=False)
class _Group:
    """The failures that have one symptom, worst first. `underlying` is a symptom that other failures have."""

    text: str
    underlying: Symptom | None
    members: list[ScenarioResult] = field(default_factory=list)

    @cached_property
    def first(self) -> Failure:
        return _failure(self.members[0])

    @cached_property
    def circumstances(self) -> list[str]:
        """Those that all of its failures share."""
        return _shared(map(_circumstances, self.members))

    @property
    def path(self) -> str | None:
        """The code path that all of its failures took."""
        is_of_another_call = self.first.request is None and self.first.harm in (Harm.CRASH, Harm.RESOURCE)
        paths = _PATHS if is_of_another_call else (*_PATHS, *_PATHS_OF_ANSWERS_AND_EVENTS)
        return next((path for path in paths if path in self.circumstances), None)

    def always(self, holds: Callable[[ScenarioResult], object]) -> bool:
        return all(map(holds, self.members))


def causes_of(results: Iterable[ScenarioResult]) -> tuple[Cause, ...]:
    """Groups the failures by cause, worst first. Each failure is in exactly one cause."""
    groups = _by_symptom(sorted((result for result in results if result.outcome.is_failure), key=_severity))
    leaders = _leaders(groups)
    by_path: dict[object, list[_Group]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: leaders[group] is not group):
        by_path[leaders[group].path or leaders[group]].append(group)
    by_text: dict[str, list[_Group]] = defaultdict(list)
    for first, *others in by_path.values():
        shared = _shared(group.circumstances for group in (first, *others))
        shared = [one for one in shared if one != _ASKED_AGAIN or others]
        by_text[", ".join([_described(first.text, first.members), *shared])] += [first, *others]
    causes = [
        Cause(text, tuple(sorted((r for group in own for r in group.members), key=_severity)), tuple(own[0].members))
        for text, own in by_text.items()
    ]
    return tuple(sorted(causes, key=lambda c: (c.harm.rank, list(Level).index(c.level), -len(c.failures))))


def _by_symptom(failed: Sequence[ScenarioResult]) -> list[_Group]:
    """A symptom that blames the scenario gets a group for each underlying symptom that is also seen by itself."""
    failures = list(map(_failure, failed))
    plain = {failure.symptom.id: failure.symptom for failure in failures if failure.symptom not in _UNSPECIFIC}
    groups: dict[tuple[str, Symptom | None], _Group] = {}
    for result, failure, text in zip(failed, failures, symptom_texts(failures), strict=True):
        underlying = plain.get(failure.underlying)
        groups.setdefault((text, underlying), _Group(text, underlying)).members.append(result)
    return list(groups.values())


def _leaders(groups: Sequence[_Group]) -> dict[_Group, _Group]:
    """Maps each group to the one that explains it, which may be itself. A larger group explains a smaller."""
    offers: dict[object, _Group] = {}
    for group in sorted(groups, key=lambda group: -len(group.members)):
        for key in _keys_of(group):
            offers.setdefault(key, group)
    leaders = {group: group for group in groups}

    def leader_of(group: _Group) -> _Group:
        while leaders[group] is not group:
            group = leaders[group]
        return group

    for group in groups:
        candidates = (leader_of(offers[key]) for key in _explanations_of(group) if key in offers)
        leaders[group] = next((leader for leader in candidates if leader is not group), group)
    return {group: leader_of(group) for group in groups}


def _keys_of(group: _Group) -> Iterator[object]:
    """Yields the keys by which `_explanations_of` can name this group."""
    yield from (group.first.symptom, *_kinship(group))
    yield from {(_failure(result).symptom, _failure(result).subject) for result in group.members}


def _kinship(group: _Group) -> Iterator[object]:
    """Yields keys that are equal for two spellings of one symptom."""
    failure = group.first
    if failure.frames:
        yield failure.symptom, failure.frames[-1].partition(" in ")[2], _QUOTED.sub("…", _without_ids(failure))
    if failure.symptom is Symptom.VALUE_CHANGED and failure.subject in ("integer", "float"):
        yield "a number comes out changed"


def _explanations_of(group: _Group) -> Iterator[object]:
    """Yields the keys of the groups that would explain this one, the likeliest first."""
    symptom, subject = group.first.symptom, group.first.subject
    yield from (group.underlying, *_kinship(group))
    # A wrong boolean is also the default, the other variant and some other flag's value.
    if group.always(_is_a_wrong_boolean):
        yield from (Symptom.SILENT_DEFAULT, Symptom.OTHER_CONTEXTS_VALUE, Symptom.OTHER_FLAGS_VALUE)
        yield from [Symptom.DEFAULT_NOT_KEPT] * (symptom is Symptom.DISABLED_FLAG_SERVED)
        yield from [Symptom.WRONG_BOOLEAN] * (symptom is Symptom.WRONG_BOOLEAN)
    if symptom in _SILENT and group.always(_gave_the_default):
        yield Symptom.SILENT_DEFAULT
    match symptom:
        case Symptom.OTHER_FLAGS_METADATA:
            yield Symptom.OTHER_FLAGS_VALUE
        case Symptom.DETAIL_VARIES:
            yield Symptom.DETAIL_WRONG, subject
            yield from [Symptom.GENERAL_ERROR] * group.always(_has_a_general_error)
        case Symptom.DETAIL_WRONG if group.always(_comes_after_a_change):
            yield Symptom.OLD_ANSWER
        case Symptom.WRONG_STATUS:
            yield Symptom.EVENT_MISSING, subject
        case Symptom.CHANGED_FLAG_UNNAMED:
            yield Symptom.EVENT_MISSING, "change"
        case Symptom.START_NOT_SIGNALLED:
            yield from ((Symptom.EVENT_MISSING, kind) for kind in ("ready", "error"))


def _answers(result: ScenarioResult) -> list[Evaluation]:
    """Returns the scenario's answers, up to the end of the step that failed first."""
    last = next((n for n, step in enumerate(result.steps) if step.status is result.status), len(result.steps))
    return [seen for step in result.steps[: last + 1] for seen in step.observations if isinstance(seen, Evaluation)]


def _rejected(result: ScenarioResult) -> Evaluation | None:
    request = _failure(result).request
    return next((answer for answer in reversed(_answers(result)) if answer.request == request), None)


def _is_a_wrong_boolean(result: ScenarioResult) -> bool:
    failure = _failure(result)
    is_a_boolean = failure.request is not None and failure.request.type == "boolean"
    return is_a_boolean and failure.symptom in (Symptom.WRONG_BOOLEAN, Symptom.DISABLED_FLAG_SERVED)


def _gave_the_default(result: ScenarioResult) -> bool:
    answer = _rejected(result)
    return answer is not None and not answer.error_code and same(answer.value, answer.request.default)


def _has_a_general_error(result: ScenarioResult) -> bool:
    return any(answer.raised or answer.error_code in GENERAL_ERRORS for answer in _answers(result))


def _comes_after_a_change(result: ScenarioResult) -> bool:
    return any(changes_a_flag(step.text) for step in result.scenario.steps)


def _circumstances(result: ScenarioResult) -> list[str]:
    """Adds to a failure's circumstances those that only the scenario's earlier answers show."""
    failure = _failure(result)
    if failure.request is None or failure.symptom not in (Symptom.DETAIL_WRONG, Symptom.DETAIL_VARIES):
        return list(failure.circumstances)
    asked = [answer.request for answer in _answers(result) if answer.request.flag == failure.request.flag]
    is_compared = failure.symptom is Symptom.DETAIL_VARIES and any(request.style == "async" for request in asked)
    more = [ASKED_ASYNCHRONOUSLY] * is_compared + [_ASKED_AGAIN] * (len(asked) > 1)
    return list(dict.fromkeys([*failure.circumstances, *more]))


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


def _shared(lists: Iterable[Sequence[str]]) -> list[str]:
    first, *others = lists
    shared = set(first).intersection(*others)
    return [one for one in first if one in shared]


def _severity(result: ScenarioResult) -> tuple[int, int]:
    return _failure(result).harm.rank, list(Level).index(result.failure_level)


def _failure(result: ScenarioResult) -> Failure:
    return result.failure or Failure.of(Symptom.UNCLASSIFIED, said=result.status.name)
