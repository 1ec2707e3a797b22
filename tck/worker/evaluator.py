"""Starts a provider and evaluates flags, for the commands that need its answers and do not judge its lifecycle."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, TypeVar

from tck.core.answers import Answer, FlagQuestion
from tck.core.errors import Hang, ProviderFault
from tck.core.observations import Context, Request
from tck.providers.python.evaluator import BulkEvaluator
from tck.worker.session import Session
from tck.worker.stack import Stack

Query = tuple[FlagQuestion, Context | None]
T = TypeVar("T")

POLL_SECONDS = 0.05  # Too short for a person to notice, and long enough to leave the provider's threads the CPU.
_LONGEST_PAUSE = 1  # The pause between retries doubles up to this, since a live system may be limiting our rate.
_BATCH_SECONDS = 0.25  # Progress moves a few times a second.
_FIRST_BATCH = 16  # A provider that takes 100 ms for each evaluation still shows progress within two seconds.
_LARGEST_BATCH = 2048  # After a hang, a batch may be repeated one evaluation at a time.


class NotReady(ProviderFault):
    """The provider did not start. `cause` is what it raised, or else the message."""

    def __init__(self, message: str, cause: str | None = None) -> None:
        super().__init__(message)
        self.cause = cause or message.removesuffix(".")


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Splits the items into batches, sized so that the caller takes about `_BATCH_SECONDS` over each."""
    remaining, size = iter(items), _FIRST_BATCH
    while batch := list(itertools.islice(remaining, size)):
        began = time.monotonic()
        yield batch
        is_quick = time.monotonic() - began < _BATCH_SECONDS
        size = min(size * 2, _LARGEST_BATCH) if is_quick else max(size // 2, 1)


class Evaluator:
    """Evaluates flags with a stack's provider. Each start builds a new provider, and leaving a `with` stops it."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._session: Session | None = None
        self._started_at = self._ready_by = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def register(self) -> str | None:
        """Builds and registers a new provider, without waiting for it. Returns what its initialisation raised."""
        self.stop()
        self._started_at = time.monotonic()
        self._session = self._stack.session(Session)
        self._session.build()
        return self._session.register().raised

    def start(self) -> None:
        """Registers a new provider and waits until it is ready. Raises NotReady."""
        try:
            raised = self.register()
        except ProviderFault as fault:
            calls = self._session.observations if self._session else ()
            cause = next((str(call) for call in calls if getattr(call, "raised", None)), None)
            raise NotReady(str(fault), cause) from None
        if raised:
            raise NotReady(f"The provider's initialisation raised {raised}", raised)
        seconds = self._stack.timeouts.ready
        self._ready_by = time.monotonic() + seconds
        while self._stack.harness.has("status") and (status := self._stack.harness.status()) != "ready":
            if status == "fatal" or time.monotonic() > self._ready_by:
                raise NotReady(f"The provider is {status}, and was not ready within {seconds:g} s.")
            time.sleep(POLL_SECONDS)

    def stop(self) -> None:
        session, self._session = self._session, None
        with contextlib.suppress(ProviderFault):  # Only `tck run` judges a shutdown.
            if session:
                session.finish()

    def answers(self, queries: Sequence[Query]) -> list[Answer]:
        """Evaluates one batch. Retries a hang or a general error if the backend was not serving all the time."""
        answers = self._retrying_hangs(queries)
        if any(map(_may_be_from_an_outage, answers)) and not self._backend_was_serving():
            control = self._stack.control
            self._retry(queries, answers, _may_be_from_an_outage, time.monotonic() + control.retry_seconds)
            if any(map(_may_be_from_an_outage, answers)):
                control.failed_retry_periods += 1
        return answers

    def _retrying_hangs(self, queries: Sequence[Query]) -> list[Answer]:
        """Retries with a new provider, at least once and until the retry period ends."""
        control, deadline = self._stack.control, None
        while True:
            try:
                return self._once_loaded(queries)
            except Hang:
                if self._backend_was_serving():
                    raise
                if deadline and time.monotonic() >= deadline:
                    control.failed_retry_periods += 1
                    raise
                deadline = deadline or time.monotonic() + control.retry_seconds
            self.start()

    def _backend_was_serving(self) -> bool:
        # Since the provider's start, because it may back off for a while after an outage.
        if not (was_serving := self._stack.control.was_serving(self._started_at)):
            self._stack.control.await_replies()
        return bool(was_serving)

    def _once_loaded(self, queries: Sequence[Query]) -> list[Answer]:
        """Retries PROVIDER_NOT_READY at first, since some providers go on loading after their initialisation."""
        answers = self._evaluate(queries)
        if time.monotonic() < self._ready_by:
            self._retry(queries, answers, lambda answer: answer.error_code == "PROVIDER_NOT_READY", self._ready_by)
        return answers

    def _retry(
        self, queries: Sequence[Query], answers: list[Answer], needs_retry: Callable[[Answer], bool], deadline: float
    ) -> None:
        """Replaces the answers that need a retry, until none does or the deadline has passed. Tries at least once."""
        pause = POLL_SECONDS
        while positions := [n for n, answer in enumerate(answers) if needs_retry(answer)]:
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            is_last = time.monotonic() >= deadline
            for n, answer in zip(positions, self._evaluate([queries[n] for n in positions]), strict=True):
                answers[n] = answer
            if is_last:
                return
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _evaluate(self, queries: Sequence[Query]) -> list[Answer]:
        harness = self._stack.harness
        if (live := harness.live_objects()) is None:
            return [Answer.of(one) for one in harness.evaluate([Request(*asked, given) for asked, given in queries])]
        # The harness records each call in full, which takes longer than an in-process evaluation.
        bulk, seconds = BulkEvaluator(live[0]), self._stack.timeouts.call
        return self._stack.watchdog.call(
            lambda: bulk.answers(queries), seconds, "An evaluation", since=lambda: bulk.progressed_at
        )


def _may_be_from_an_outage(answer: Answer) -> bool:
    return answer.reason == "STALE" or bool(answer.backend_failure)
