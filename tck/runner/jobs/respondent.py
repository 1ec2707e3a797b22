"""A provider that is started to be asked. How it starts and shuts down is for `tck run` to judge."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from tck.model.answers import Answer
from tck.model.errors import ProviderFault
from tck.model.observations import Evaluation
from tck.runner.stack import Stack
from tck.session.session import Session

Asked = TypeVar("Asked")
Answered = TypeVar("Answered", Answer, Evaluation)

_SECONDS_BETWEEN_POLLS = 0.05


class NotReady(ProviderFault):
    """`cause` is what the provider raised, or else the message."""

    def __init__(self, message: str, cause: str | None = None) -> None:
        super().__init__(message)
        self.cause = cause or message.removesuffix(".")


class Respondent:
    """It can be started again after a stop, and is then a new provider."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._session: Session | None = None
        self._ready_by = 0.0

    def start(self) -> None:
        """For the flags that the control was last given. Raises NotReady."""
        session = self._session = self._stack.session()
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
        while (status := session.subject.status()) != "ready":
            if status == "fatal" or time.monotonic() > self._ready_by:
                raise NotReady(f"The provider is {status}, and was not ready within {seconds:g} s.")
            time.sleep(_SECONDS_BETWEEN_POLLS)

    def stop(self) -> None:
        session, self._session = self._session, None
        with contextlib.suppress(ProviderFault):
            if session:
                session.finish()

    def once_ready(
        self, evaluate: Callable[[Sequence[Asked]], list[Answered]], asks: Sequence[Asked]
    ) -> list[Answered]:
        """Some providers go on loading after their initialisation has returned, and say so only in their answers."""
        answers = evaluate(asks)
        while time.monotonic() < self._ready_by and (
            early := [n for n, answer in enumerate(answers) if answer.error_code == "PROVIDER_NOT_READY"]
        ):
            time.sleep(_SECONDS_BETWEEN_POLLS)
            for n, answer in zip(early, evaluate([asks[n] for n in early]), strict=True):
                answers[n] = answer
        return answers
