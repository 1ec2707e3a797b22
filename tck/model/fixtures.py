"""A user's own questions: the flags to seed, and the cases to ask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from tck.model.flags import TARGETING_KEY, FlagSet
from tck.model.observations import Context
from tck.model.values import FlagType, show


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


def check_context(data: Any) -> None:
    """Raises ValueError unless `context_from` can take it."""
    if not isinstance(data, dict):
        raise ValueError("a context must be an object.")
    if (key := data.get(TARGETING_KEY)) is not None and not isinstance(key, str):
        raise ValueError(f"{TARGETING_KEY} must be text. Put it in quotes.")
    for name in data if key is None else ():
        if name != TARGETING_KEY and name.replace("_", "").lower() == TARGETING_KEY.lower():
            raise ValueError(f"{name} would be an ordinary attribute. The targeting key is spelled {TARGETING_KEY}.")
    if dict in map(type, data.values()):
        context_from(data)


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
