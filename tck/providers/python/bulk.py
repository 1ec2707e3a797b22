"""Evaluates very many flags quickly, through the SDK's client.

`PythonEvaluator` also watches what a call does to its arguments and records all of it, which costs more than the call.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from openfeature.evaluation_context import EvaluationContext

from tck.core.answers import RAISED, Answer, Question
from tck.core.observations import Context
from tck.core.values import FLAG_TYPES, snapshot
from tck.providers.python.evaluator import describe_or_raise

_SCALARS = frozenset({bool, int, float, str})
_STRUCTURES = frozenset({dict, list})


class BulkEvaluator:
    """Needs a registered provider. The base context is then the SDK's global one, and the client merges it in."""

    def __init__(self, client: Any) -> None:
        self._accessors = {type: getattr(client, f"get_{type}_details") for type in FLAG_TYPES}
        self.progressed_at = time.monotonic()

    def answers(self, asks: Iterable[tuple[Question, Context | None]]) -> list[Answer]:
        """Equal simple answers are one object."""
        known: dict[Any, Answer] = {}
        answers = []
        for (flag, type, default), context in asks:
            self.progressed_at = time.monotonic()
            given = None if context is None else EvaluationContext(context.targeting_key, _copy(context.attributes))
            try:
                details = self._accessors[type](flag, snapshot(default) if type == "object" else default, given)
                answers.append(_answer(details, known))
            except BaseException as error:
                describe_or_raise(error)  # It raises for an exit, and when the watchdog gives up.
                answers.append(Answer(RAISED))
        return answers


def _copy(attributes: dict[str, Any]) -> Any:
    """Many cases share a context, and a provider may change the one that it is given."""
    return dict(attributes) if _STRUCTURES.isdisjoint(map(type, attributes.values())) else snapshot(attributes)


def _answer(details: Any, known: dict[Any, Answer]) -> Answer:
    value, metadata = details.value, details.flag_metadata
    members = (value, details.error_code, details.reason, details.variant, bool(details.error_message))
    if not metadata and type(value) in _SCALARS:
        try:
            return known[type(value), members]
        except KeyError:
            return known.setdefault((type(value), members), Answer.given(*snapshot((*members, None))))
        except TypeError:
            pass  # A variant or reason that cannot be hashed.
    return Answer.given(*map(snapshot, (*members, metadata)))
