"""The jobs that a worker does for `tck capture` and `tck equivalence`.

The cases go to the parent batch by batch, so that a crash loses only what was under way.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tck.core.answers import has_one_number_type
from tck.core.errors import AdoptionError, SetupError
from tck.core.flags import FlagSet
from tck.core.privacy import bounded_name, without_urls
from tck.core.redaction import Redactor
from tck.model.captures import StackFacts
from tck.model.fixtures import Question, context_from, tabulated
from tck.runner.jobs.interview import Interview, Obstacle
from tck.worker.host import Host
from tck.worker.stack import Stack

# Each may cost a whole time limit.
_MAX_FAILED_STARTS = 2


def check(host: Host) -> dict[str, str]:
    """The names of the target's adoptions, by variable. One that cannot be honoured is refused."""
    return {variable: _stack(host, variable).adoption.name for variable in host.adoptions}


def capture(host: Host, variable: str, fixtures: Sequence[Any]) -> None:
    """All that it learns goes to the parent as progress. A fixture that it never finishes is "not ready"."""
    stack = _stack(host, variable)
    try:
        with stack.opened():
            _capture_all(host, stack, fixtures)
    except AdoptionError:
        raise
    except SetupError as error:
        _complain(host, error)


def _stack(host: Host, variable: str) -> Stack:
    if (Stack, variable) not in host.memory:
        host.memory[Stack, variable] = Stack(host, host.adoptions[variable])
    stack: Stack = host.memory[Stack, variable]
    return stack


def _capture_all(host: Host, stack: Stack, fixtures: Sequence[Any]) -> None:
    failures: set[Any] = set()  # The error codes, and None for any answer that proves a backend.
    obstacles: list[str | None] = []
    for fixture in fixtures:
        name = fixture["name"]
        try:
            for positions, batch in _interview(host, stack, fixture).batches():
                if not failures:
                    host.progress({"stack": _facts(host, stack)})
                replies, picks = tabulated(batch)
                failures.update(reply.answer.backend_failure for reply in replies if reply.answer)
                encoded = [reply.to_json() for reply in replies]
                host.progress({"fixture": name, "positions": positions, "replies": encoded, "picks": picks})
            obstacles.append(None)
        except Obstacle as obstacle:
            _complain(host, obstacle.cause, name)
            obstacles.append(obstacle.code)
        host.progress({"finished": name, "obstacle": obstacles[-1]})
        if obstacles == ["not-ready"] * _MAX_FAILED_STARTS:
            break
    if _reached_nothing(stack, failures):
        hint = "Check that the provider can reach its backend, and its credentials."
        _complain(host, SetupError(f"Every evaluation failed, with {' or '.join(sorted(failures))}.", hint))
        host.progress({"unreachable": True})


def _interview(host: Host, stack: Stack, fixture: Any) -> Interview:
    """`fixture` is what `Fixture.for_worker` gave."""
    questions = [Question(*question) for question in fixture["questions"]]
    contexts = [None if context is None else context_from(context) for context in fixture["contexts"]]
    picks = zip(fixture["questionPicks"], fixture["contextPicks"], strict=True)
    asks = [(questions[question], contexts[context]) for question, context in picks]
    return Interview(host, stack, fixture["flags"] and FlagSet.from_flagd(fixture["flags"]), asks)


def _reached_nothing(stack: Stack, failures: set[Any]) -> bool:
    """A provider with no initialisation is "ready" whatever its backend, and an unmanaged one has no health check."""
    all_failed = bool(failures) and None not in failures
    return failures == {"PROVIDER_NOT_READY"} or (all_failed and not stack.control.is_managed)


def _complain(host: Host, error: SetupError, fixture: str | None = None) -> None:
    """For the terminal only: it may hold raw exception text, which no capture does."""
    parts = {"message": f"{fixture}: {error.message}" if fixture else error.message}
    parts |= {"hint": error.hint or "", "detail": error.detail or ""}
    host.progress({"complaint": {name: host.redactor.text(text) or None for name, text in parts.items()}})


def _facts(host: Host, stack: Stack) -> dict[str, Any]:
    def clean(text: str | None) -> str | None:
        return bounded_name(without_urls(Redactor(host.redactor.secrets).text(text))) if text else None

    runtime, identity = stack.subject.runtime(), stack.identity
    return StackFacts(
        stack.adoption.name,
        clean(identity.name),
        clean(identity.version),
        runtime.language,
        bounded_name(f"{runtime.sdk} {runtime.sdk_version}"),
        has_one_number_type(stack.inexpressible),
    ).to_json()
