"""The values of a capture: a user's cases, and one stack's replies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from tck.core.answers import FIELDS, Answer, FlagQuestion
from tck.core.evidence import Evidence, is_evidence
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.observations import Context
from tck.core.privacy import redacted
from tck.core.values import decode, encode, show
from tck.files.models import JsonModel
from tck.files.results import ResultPart, is_none
from tck.rules.branches import FlagRule
from tck.rules.contexts import ContextKind

# Why a case was not evaluated. None of these is the provider's fault. The text follows a stack's name.
OBSTACLES = {
    "not-ready": "never got ready",
    "cannot-seed": "has a backend that cannot be seeded with the fixture's flags",
    "backend-failed": "has a backend that failed",
    "flag-not-served": "has a backend that lists the flag in missing_flags",
    "targeting-not-served": "does not evaluate JSONLogic, and the flag's targeting is more than a list of equalities",
    "cut-short": "was cut short by a crash or by hangs",
}


class FixtureCase(NamedTuple):
    """One flag to evaluate, with one context.

    `context` is JSON, as `context_from` takes it. `source` is its line, if it is from a file of contexts. `digest`
    changes when the question, the context or the flag's definition does, while the id stays. `kind` is set if the
    context was generated from the flag's rule.
    """

    id: str
    question: FlagQuestion
    context: dict[str, Any] | None
    digest: str
    expects_default: bool = False
    source: str | None = None
    kind: ContextKind | None = None

    @property
    def flag(self) -> str:
        return self.question.flag

    def is_answered_by(self, reply: CaseReply | None) -> bool:
        return bool(reply and reply.answer and is_evidence(reply.answer, expects_error=self.expects_default))


class MissingAttribute(ResultPart):
    """An attribute that the rules read, and that a file of contexts does not give."""

    attribute: str
    file: str
    nearest: str | None = Field(description="The column that may be meant.")


@dataclass(frozen=True)
class Fixture:
    """Flags to seed, and cases, sorted by id so that the file's order cannot affect a provider's cache.

    `rules` are those of the flags that the cases ask for.
    """

    name: str
    flags: FlagSet | None
    cases: Sequence[FixtureCase]
    rules: Mapping[str, FlagRule] = field(default_factory=dict)
    missing: Sequence[MissingAttribute] = ()

    def for_worker(self) -> dict[str, Any]:
        """Returns it as JSON, in which each distinct question and context occurs once."""
        questions, question_indexes = deduplicated([case.question for case in self.cases])
        contexts, context_indexes = deduplicated([case.context for case in self.cases])
        return {
            "name": self.name,
            "flags": None if self.flags is None else self.flags.to_flagd(),
            "questions": questions,
            "questionIndexes": question_indexes,
            "contexts": contexts,
            "contextIndexes": context_indexes,
        }


def deduplicated(items: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """Returns the distinct objects, and each item's index among them. Compares by identity, since True equals 1."""
    distinct = {id(item): item for item in items}
    places = {key: place for place, key in enumerate(distinct)}
    return list(distinct.values()), [places[id(item)] for item in items]


def context_from(data: dict[str, Any]) -> Context:
    """Builds a context from JSON. The targeting key is a member, and a time is written as {"$datetime": "…"}."""
    attributes = dict(data)
    key = attributes.pop(TARGETING_KEY, None)
    for name, value in attributes.items():
        if isinstance(value, dict) and value.keys() == {"$datetime"}:
            try:
                attributes[name] = datetime.fromisoformat(value["$datetime"])
            except (TypeError, ValueError):
                raise ValueError(f"the $datetime of {show(name, 40)} is not like 2030-01-31T12:00:00Z.") from None
    return Context(key, attributes)


class CaseReply(NamedTuple):
    """A case's `answer`, or the `obstacle` to evaluating it. `resolved` is false for a mere code default."""

    answer: Answer | None = None
    resolved: bool = False
    obstacle: str | None = None

    def to_json(self) -> dict[str, Any]:
        if self.answer is None:
            return {"obstacle": self.obstacle}
        members = {name: encode(member) for name, member in self.answer.by_field().items() if member is not None}
        return members | {"resolved": self.resolved}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> CaseReply:
        """Reverses `to_json`. Raises ValueError for a value that is encoded wrongly."""
        if "obstacle" in data:
            return cls(obstacle=data["obstacle"])
        return cls(Answer._make(map(decode, map(data.get, FIELDS))), data["resolved"])


class CapturedCase(NamedTuple):
    """A reply, with the flag and the digest of its case. Cases with equal replies often share one object."""

    flag: str
    digest: str
    reply: CaseReply


@dataclass(frozen=True)
class CapturedFixture:
    """One fixture's replies, by case id. `obstacle` says why the other cases are missing."""

    cases: Mapping[str, CapturedCase] = field(default_factory=dict)
    obstacle: str | None = None


class CaptureModel(JsonModel, strict=True, extra="ignore", json_schema_extra={"additionalProperties": False}):
    """An object in a capture. Unknown members are ignored, so that a user may add a note."""


class StackFacts(CaptureModel):
    """A stack's provider and SDK. If it never started, only its name is known."""

    name: str
    provider: str | None
    version: str | None
    language: str | None
    sdk: str | None
    one_number_type: bool
    evaluator: str | None = Field(
        default=None, exclude_if=is_none, description="The library that evaluated its targeting rules, if it is known."
    )

    @classmethod
    def unknown(cls, name: str) -> StackFacts:
        return cls(name=name, provider=None, version=None, language=None, sdk=None, one_number_type=False)


@dataclass(frozen=True)
class Capture:
    """One stack's replies, by the fixture's name."""

    stack: StackFacts
    fixtures: Mapping[str, CapturedFixture]

    @property
    def replies(self) -> list[CaseReply]:
        return [case.reply for fixture in self.fixtures.values() for case in fixture.cases.values()]

    def evidence(self, fixtures: Sequence[Fixture]) -> Evidence:
        """Counts the answers among those of the fixtures' cases that were evaluated."""
        answered = [
            case.is_answered_by(captured.reply)
            for fixture in fixtures
            if (kept := self.fixtures.get(fixture.name))
            for case in fixture.cases
            if (captured := kept.cases.get(case.id)) and captured.reply.answer
        ]
        return Evidence(sum(answered), len(answered), "cases")

    def named(self, name: str) -> Capture:
        return replace(self, stack=self.stack.model_copy(update={"name": name}))

    def redacted(self) -> Capture:
        def hide(case: CapturedCase) -> CapturedCase:
            return case._replace(reply=case.reply._replace(answer=case.reply.answer and redacted(case.reply.answer)))

        fixtures = {
            name: replace(fixture, cases={id: hide(case) for id, case in fixture.cases.items()})
            for name, fixture in self.fixtures.items()
        }
        return replace(self, fixtures=fixtures)
