"""One stack's answers to the fixtures."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tck.core.answers import FIELDS, OUTCOMES, Answer
from tck.core.privacy import redacted
from tck.core.values import decode, encode, show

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
