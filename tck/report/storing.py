"""Prepares attempts for storage: redacts them, and keeps them within the size that `tck verify` accepts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tck.core.failure import Failure
from tck.core.observations import UNRECORDED, Call, Evaluation, Event, Observation
from tck.core.privacy import bounded_observation, redacted_observation
from tck.core.redaction import TOO_LONG, Opaque, Redactor, shortened
from tck.core.values import MAX_DEPTH
from tck.files.text import MEGABYTE
from tck.report.attempt import Attempt
from tck.report.protocol import StepRecord

_MAX_MESSAGE = 8000
_MAX_MEMBER = MEGABYTE
# `tck verify` accepts 256 MB. Past each of these totals, that kind of data is cut or left out.
_BUDGET_FOR_LONG_TEXT, _BUDGET_FOR_EVENTS, _BUDGET_FOR_OBSERVATIONS = 32 * MEGABYTE, 64 * MEGABYTE, 160 * MEGABYTE
SHORT_TEXT = 500
# The members of an attachment beside its body.
_ATTACHMENT_OVERHEAD = 200

encoded = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def redacted(attempt: Attempt, redactor: Redactor, own: frozenset[Any]) -> Attempt:
    """Returns the attempt with private data redacted and long text cut. `own` are the words of the suite's flags."""

    def observation(seen: Observation) -> Observation:
        may_change = redactor.may_change(encoded(seen.to_json()))
        return redacted_observation(seen, redactor, own) if may_change else seen

    def step(record: StepRecord, redactor: Redactor) -> StepRecord:
        message = record.message and redactor.shortened(record.message, _MAX_MESSAGE)
        return replace(record, message=message, observations=list(map(observation, record.observations)))

    def text(text: str) -> str:
        return redactor.shortened(text, SHORT_TEXT)

    def failure(failure: Failure) -> Failure:
        texts: Any = {name: text(vars(failure)[name]) for name in ("said", "asked", "expected", "observed", "place")}
        asked: Any = failure.request and bounded_observation(observation(Evaluation(failure.request)), _MAX_MESSAGE)
        return replace(failure, **texts, request=asked and asked.request, frames=tuple(map(text, failure.frames)))

    gate, *rest = attempt.steps
    # The gate's message never quotes the provider, so only secrets are redacted in it.
    steps = (step(gate, Redactor(redactor.secrets)) if gate.message else gate, *(step(s, redactor) for s in rest))
    failures = tuple(map(failure, attempt.failures))
    return replace(attempt, steps=steps, failures=failures, output=redactor.text(attempt.output))


class SizeBudget:
    """Counts the size of a run's attempts, and keeps less of each once the stream gets large."""

    def __init__(self) -> None:
        self._spent = 0

    def fit(self, attempt: Attempt) -> Attempt:
        return replace(attempt, steps=tuple(map(self._step, attempt.steps)))

    def _step(self, record: StepRecord) -> StepRecord:
        message = record.message and shortened(record.message, self._limit(_MAX_MESSAGE))
        self._spent += len(encoded(message)) if message else 0
        return replace(record, message=message, observations=list(self._observations(record.observations)))

    def _observations(self, observations: Sequence[Observation]) -> Iterator[Observation]:
        has_left_out = False
        for seen in observations:
            if self._spent > (_BUDGET_FOR_EVENTS if isinstance(seen, Event) else _BUDGET_FOR_OBSERVATIONS):
                has_left_out |= not seen.incidental
                continue
            body, limit = encoded(seen.to_json()), self._limit(_MAX_MEMBER)
            if len(body) > limit or body.count("{") + body.count("[") > MAX_DEPTH:
                seen = bounded_observation(seen, limit)
                body = encoded(seen.to_json())
            self._spent += len(body) + body.count('"') + body.count("\\") + _ATTACHMENT_OVERHEAD
            yield seen
        if has_left_out:
            yield Call(UNRECORDED, Opaque("list", TOO_LONG))

    def _limit(self, usual: int) -> int:
        return usual if self._spent <= _BUDGET_FOR_LONG_TEXT else SHORT_TEXT
