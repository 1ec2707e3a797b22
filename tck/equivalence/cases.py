"""A user's own cases, and one stack's answers to them."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from tck.core.answers import FIELDS, OUTCOMES, Answer, Question
from tck.core.errors import BadMember, folded, meant_by
from tck.core.evidence import Evidence, is_answer
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.observations import Context
from tck.core.privacy import redacted
from tck.core.values import decode, encode, show


class Case(NamedTuple):
    """`context` is JSON, as `context_from` takes it. `source` is its line, if it is from a file of contexts.

    `digest` changes when the question, the context or the flag's definition does, and the id does not.
    """

    id: str
    question: Question
    context: dict[str, Any] | None
    digest: str
    expects_default: bool = False
    source: str | None = None

    @property
    def flag(self) -> str:
        return self.question.flag


@dataclass(frozen=True)
class Fixture:
    """Its cases are in the order of their ids, so that a provider's cache sees the same order whatever the file's."""

    name: str
    flags: FlagSet | None
    cases: Sequence[Case]

    def for_worker(self) -> dict[str, Any]:
        """Cases share questions and contexts, so each of those travels once."""
        questions, question_picks = tabulated([case.question for case in self.cases])
        contexts, context_picks = tabulated([case.context for case in self.cases])
        return {
            "name": self.name,
            "flags": None if self.flags is None else self.flags.to_flagd(),
            "questions": questions,
            "questionPicks": question_picks,
            "contexts": contexts,
            "contextPicks": context_picks,
        }


def tabulated(items: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The distinct objects, and where each item is among them. By identity, for True equals 1."""
    distinct = {id(item): item for item in items}
    places = {key: place for place, key in enumerate(distinct)}
    return list(distinct.values()), [places[id(item)] for item in items]


def check_context(data: Any, attributes: Collection[str] = ()) -> None:
    """Raises ValueError unless `context_from` can take it. `attributes` are those that the flags' rules read."""
    if not isinstance(data, dict):
        raise ValueError("a context must be an object.")
    if (key := data.get(TARGETING_KEY)) is not None and not isinstance(key, str):
        raise ValueError(f"{TARGETING_KEY} must be text. Put it in quotes.")
    if key is None:
        refuse_misspelt_key(data, attributes)
    if dict in map(type, data.values()):
        for name, value in data.items():
            for member in value if isinstance(value, dict) else ():
                if member[:1] == "$" and value.keys() != {"$datetime"} and meant_by(member, ["$datetime"]):
                    raise BadMember(f'a time is written {{"$datetime": "…"}}, and {show(name, 40)} is not.', member)
        context_from(data)


def refuse_misspelt_key(names: Iterable[str], attributes: Collection[str]) -> None:
    """For a context that has no targeting key. A name that the flags' rules read is meant as it is."""
    for name in names:
        if _resembles_key(name) and name not in attributes:
            raise BadMember(
                f"{name} would be an ordinary attribute. The targeting key is spelled {TARGETING_KEY}.", name
            )


@functools.lru_cache(maxsize=1024)
def _resembles_key(name: str) -> bool:
    return name != TARGETING_KEY and folded(name) != "targeting" and bool(meant_by(name, [TARGETING_KEY], 0.85))


def context_from(data: dict[str, Any]) -> Context:
    """The targeting key is one of the members, and a time is written as {"$datetime": "…"}."""
    attributes = dict(data)
    key = attributes.pop(TARGETING_KEY, None)
    for name, value in attributes.items():
        if isinstance(value, dict) and value.keys() == {"$datetime"}:
            try:
                attributes[name] = datetime.fromisoformat(value["$datetime"])
            except (TypeError, ValueError):
                raise ValueError(f"the $datetime of {show(name, 40)} is not like 2030-01-31T12:00:00Z.") from None
    return Context(key, attributes)


# Why a case was not put to a provider. Each completes "the stack …", and none is the provider's fault.
OBSTACLES = {
    "not-ready": "never got ready",
    "cannot-seed": "has a backend that cannot be seeded with the fixture's flags",
    "backend-failed": "has a backend that failed",
    "flag-not-served": "has a backend that lists the flag in missing_flags",
    "targeting-not-served": "does not evaluate JSONLogic, and the flag's targeting is more than a list of equalities",
    "cut-short": "was cut short by a crash or by hangs",
}


class Reply(NamedTuple):
    """It has an `answer` or an `obstacle`. An answer is `resolved` if it is the flag's, and not the code default."""

    answer: Answer | None = None
    resolved: bool = False
    obstacle: str | None = None

    def to_json(self) -> dict[str, Any]:
        if self.answer is None:
            return {"obstacle": self.obstacle}
        members = {name: encode(member) for name, member in self.answer.by_field().items() if member is not None}
        return members | {"resolved": self.resolved}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Reply:
        """Raises ValueError for anything that `to_json` cannot have written."""
        if "obstacle" in data:
            return cls(obstacle=known_obstacle(data["obstacle"]))
        resolved, has_message = data.get("resolved"), data.get("hasErrorMessage")
        if data.get("outcome") not in OUTCOMES or not isinstance(resolved, bool) or not isinstance(has_message, bool):
            raise ValueError("a case lacks its outcome, resolved or hasErrorMessage")
        return cls(Answer._make(map(decode, map(data.get, FIELDS))), resolved)


class CapturedCase(NamedTuple):
    """Cases with equal replies often share one object."""

    flag: str
    digest: str
    reply: Reply


def known_obstacle(code: Any) -> str:
    if not isinstance(code, str) or code not in OBSTACLES:
        raise ValueError(f"{show(code, 40)} is not an obstacle")
    return code


@dataclass(frozen=True)
class CapturedFixture:
    """`cases` are by id. `obstacle` is why any case that is not here is not."""

    cases: Mapping[str, CapturedCase] = field(default_factory=dict)
    obstacle: str | None = None


@dataclass(frozen=True)
class StackFacts:
    """What a stack that never started could not tell is None."""

    name: str
    provider: str | None = None
    version: str | None = None
    language: str | None = None
    sdk: str | None = None
    one_number_type: bool = False

    def to_json(self) -> dict[str, Any]:
        members = {name: getattr(self, name) for name in ("name", "provider", "version", "language", "sdk")}
        return members | {"oneNumberType": self.one_number_type}

    @classmethod
    def from_json(cls, data: Any) -> StackFacts:
        """Raises ValueError for anything that `to_json` cannot have written."""
        match data:
            case {
                "name": str(name),
                "provider": str() | None as provider,
                "version": str() | None as version,
                "language": str() | None as language,
                "sdk": str() | None as sdk,
                "oneNumberType": bool(one_number_type),
            }:
                return cls(name, provider, version, language, sdk, one_number_type)
        raise ValueError('"stack" does not describe a stack')


@dataclass(frozen=True)
class Capture:
    stack: StackFacts
    fixtures: Mapping[str, CapturedFixture]

    @property
    def replies(self) -> list[Reply]:
        return [case.reply for fixture in self.fixtures.values() for case in fixture.cases.values()]

    @property
    def evidence(self) -> Evidence:
        """Of the cases that were asked, how many had a real answer."""
        answers = [reply.answer for reply in self.replies if reply.answer]
        return Evidence(sum(map(is_answer, answers)), len(answers), "cases")

    def named(self, name: str) -> Capture:
        return replace(self, stack=replace(self.stack, name=name))

    def redacted(self) -> Capture:
        def hide(case: CapturedCase) -> CapturedCase:
            return case._replace(reply=case.reply._replace(answer=case.reply.answer and redacted(case.reply.answer)))

        fixtures = {
            name: replace(fixture, cases={id: hide(case) for id, case in fixture.cases.items()})
            for name, fixture in self.fixtures.items()
        }
        return replace(self, fixtures=fixtures)
