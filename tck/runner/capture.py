"""The jobs that a worker does for `tck capture` and `tck equivalence`.

The cases go to the parent batch by batch, so that a crash loses only what was under way.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tck.files.fixtures import read_fixtures
from tck.model.answers import has_one_number_type
from tck.model.captures import StackFacts
from tck.model.errors import AdoptionError, SetupError
from tck.model.fixtures import Fixture
from tck.model.privacy import Veil, without_urls
from tck.runner.host import Host
from tck.runner.interview import Interview, Obstacle
from tck.runner.stack import Stack

# Each may cost a whole time limit.
_MAX_FAILED_STARTS = 2


def check(host: Host) -> dict[str, str]:
    """The names of the target's adoptions, by variable. One that cannot be honoured is refused."""
    return {variable: _stack(host, variable).adoption.name for variable in host.adoptions}


def capture(host: Host, variable: str, fixtures: str) -> None:
    """All that it learns goes to the parent as progress. A fixture that it never finishes is "not ready"."""
    stack, wanted = _stack(host, variable), read_fixtures(Path(fixtures))
    try:
        with stack.opened():
            _capture_all(host, stack, wanted)
    except AdoptionError:
        raise
    except SetupError as error:
        _complain(host, error)


def _stack(host: Host, variable: str) -> Stack:
    if (Stack, variable) not in host.memory:
        host.memory[Stack, variable] = Stack(host, host.adoptions[variable])
    stack: Stack = host.memory[Stack, variable]
    return stack


def _capture_all(host: Host, stack: Stack, fixtures: Sequence[Fixture]) -> None:
    veil = Veil(host.scrubber, stack.base_context.flat() if stack.base_context else None)
    failures: set[Any] = set()  # The error codes, and None for any answer that proves a backend.
    obstacles: list[str | None] = []
    for fixture in fixtures:
        try:
            for cases in Interview(stack, fixture, veil).answers():
                if not failures:
                    host.progress({"stack": _facts(host, stack)})
                failures.update(case.answer.backend_failure for case in cases if case.answer)
                host.progress({"fixture": fixture.name, "cases": [case.to_json() for case in cases]})
            obstacles.append(None)
        except Obstacle as obstacle:
            _complain(host, obstacle.cause, fixture.name)
            obstacles.append(obstacle.code)
        host.progress({"finished": fixture.name, "obstacle": obstacles[-1]})
        if obstacles == ["not-ready"] * _MAX_FAILED_STARTS:
            break
    # A provider with no initialisation is "ready" whatever its backend, and we cannot ask an unmanaged one how it is.
    if failures == {"PROVIDER_NOT_READY"} or (
        failures and None not in failures and not stack.control.backend._is_managed
    ):
        hint = "Check that the provider can reach its backend, and its credentials."
        _complain(host, SetupError(f"Every evaluation failed, with {' or '.join(sorted(failures))}.", hint))
        host.progress({"unreachable": True})


def _complain(host: Host, error: SetupError, fixture: str | None = None) -> None:
    """For the terminal only: it may hold raw exception text, which no capture does."""
    parts = {"message": f"{fixture}: {error.message}" if fixture else error.message}
    parts |= {"hint": error.hint or "", "detail": error.detail or ""}
    host.progress({"complaint": {name: host.scrubber.text(text) or None for name, text in parts.items()}})


def _facts(host: Host, stack: Stack) -> dict[str, Any]:
    def clean(text: str | None) -> str | None:
        return without_urls(host.scrubber.text(text)) if text else None

    runtime, identity = stack.subject.runtime(), stack.identity
    return StackFacts(
        stack.adoption.name,
        clean(identity.name),
        clean(identity.version),
        runtime.language,
        f"{runtime.sdk} {runtime.sdk_version}",
        has_one_number_type(stack.inexpressible),
    ).to_json()
