"""A user's own questions: the flags to seed, and the cases to ask."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from tck.core.errors import BadMember, folded, meant_by
from tck.core.flags import TARGETING_KEY, FlagSet
from tck.core.observations import Context
from tck.core.values import FlagType, show


class Question(NamedTuple):
    flag: str
    type: FlagType
    default: Any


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
