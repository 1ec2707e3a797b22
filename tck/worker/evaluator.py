"""A provider that is started to be asked. How it starts and shuts down is for `tck run` to judge."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from tck.core.answers import Answer
from tck.core.errors import Hang, ProviderFault
from tck.core.observations import Evaluation
from tck.worker.session import Session
from tck.worker.stack import Stack

Asked = TypeVar("Asked")
Answered = TypeVar("Answered", Answer, Evaluation)

_SECONDS_BETWEEN_POLLS = 0.05


class NotReady(ProviderFault):
    """`cause` is what the provider raised, or else the message."""

    def __init__(self, message: str, cause: str | None = None) -> None:
        super().__init__(message)
        self.cause = cause or message.removesuffix(".")


class Evaluator:
    """It can be started again after a stop, and is then a new provider."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._session: Session | None = None
        self._started_at = self._ready_by = 0.0

    def start(self) -> None:
        """For the flags that the control was last given. Raises NotReady."""
        self._started_at = time.monotonic()
        session = self._session = self._stack.session(Session)
        try:
            session.build()
            raised = session.register().raised
        except ProviderFault as fault:
            cause = next((str(call) for call in session.observations if getattr(call, "raised", None)), None)
            raise NotReady(str(fault), cause) from None
        if raised:
            raise NotReady(f"The provider's initialisation raised {raised}", raised)
        seconds = self._stack.timeouts.ready
        self._ready_by = time.monotonic() + seconds
        while (status := session.harness.status()) != "ready":
            if status == "fatal" or time.monotonic() > self._ready_by:
                raise NotReady(f"The provider is {status}, and was not ready within {seconds:g} s.")
            time.sleep(_SECONDS_BETWEEN_POLLS)

    def stop(self) -> None:
        session, self._session = self._session, None
        with contextlib.suppress(ProviderFault):
            if session:
                session.finish()

    def ask(self, evaluate: Callable[[Sequence[Asked]], list[Answered]], asks: Sequence[Asked]) -> list[Answered]:
        """A hang or a general error stands only if the backend was serving, or if it comes again when asked again."""
        try:
            answers = self._once_ready(evaluate, asks)
        except Hang:
            if self._backend_was_serving():
                raise
            self.stop()
            self.start()
            answers = self._once_ready(evaluate, asks)
        if any(map(_may_be_the_backends, answers)) and not self._backend_was_serving():
            control = self._stack.control
            _ask_again(evaluate, asks, answers, _may_be_the_backends, time.monotonic() + control.patience)
            if any(map(_may_be_the_backends, answers)):
                control.vain_waits += 1
        return answers

    def _backend_was_serving(self) -> bool:
        # From the start, since a provider may keep away from its backend for a while after a break.
        if not (was_serving := self._stack.control.was_serving(self._started_at)):
            self._stack.control.await_replies()
        return bool(was_serving)

    def _once_ready(
        self, evaluate: Callable[[Sequence[Asked]], list[Answered]], asks: Sequence[Asked]
    ) -> list[Answered]:
        """Some providers go on loading after their initialisation has returned, and say so only in their answers."""
        answers = evaluate(asks)
        if time.monotonic() < self._ready_by:
            _ask_again(evaluate, asks, answers, lambda a: a.error_code == "PROVIDER_NOT_READY", self._ready_by)
        return answers


def _may_be_the_backends(answer: Answer | Evaluation) -> bool:
    """A general error, an exception, or what a provider still holds from before it lost touch."""
    if answer.reason == "STALE":
        return True
    if isinstance(answer, Evaluation):
        return bool((answer.error_code or answer.raised) and Answer.of(answer).backend_failure)
    return bool(answer.backend_failure)


def _ask_again(
    evaluate: Callable[[Sequence[Asked]], list[Answered]],
    asks: Sequence[Asked],
    answers: list[Answered],
    needs_asking: Callable[[Answered], bool],
    deadline: float,
) -> None:
    """Replace the answers that need asking again: once at least, and until there is none or the deadline has passed."""
    pause = _SECONDS_BETWEEN_POLLS
    while positions := [n for n, answer in enumerate(answers) if needs_asking(answer)]:
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
        is_last = time.monotonic() >= deadline
        for n, answer in zip(positions, evaluate([asks[n] for n in positions]), strict=True):
            answers[n] = answer
        if is_last:
            return
        pause = min(2 * pause, 1)  # A live system may be limiting our rate.
