"""The job that a worker does for `tck driver check`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from tck.backends.in_process import InProcess
from tck.core.adoption import Adoption, Timeouts
from tck.core.capabilities import INEXPRESSIBLE
from tck.core.driver import Driver
from tck.core.errors import ProviderFault, SetupError
from tck.core.privacy import words_in
from tck.files.documents import canonical_flags
from tck.runner.drivers import driver_subject
from tck.runner.host import Host, timeout_scale
from tck.runner.jobs.driver_probes import ALONE, WITH_A_PROVIDER
from tck.runner.stack import Stack
from tck.subjects.driver import results
from tck.subjects.driver.conversation import BrokenProtocol, Conversation
from tck.subjects.driver.link import Link
from tck.subjects.driver.process import DriverLost

# What came of one probe: `seen`, or a `trouble` that is "broken" or, if the provider may have caused it, "unclear".
Facts = dict[str, Any]


def examine(host: Host, argv: Sequence[str]) -> list[dict[str, Any]]:
    """Each driver of the target, or the program `argv` with a bare InProcess()."""
    if argv:
        adoption = Adoption("driver", InProcess(), Driver(argv))
        object.__setattr__(adoption, "folder", Path.cwd())
        return [_examine(host, adoption)]
    adoptions = [adoption for adoption in host.adoptions.values() if isinstance(adoption.provider, Driver)]
    if not adoptions:
        hint = "To check a program by itself, write `tck driver check -- PROGRAM ARGUMENT...`."
        raise SetupError(f"{host.target} has no adoption whose provider is a Driver.", hint)
    return [_examine(host, adoption) for adoption in adoptions]


def _examine(host: Host, adoption: Adoption) -> dict[str, Any]:
    scale = timeout_scale()
    timeouts = adoption.timeouts.scaled(scale)
    link = driver_subject(adoption, None, timeouts, scale, host.redactor.text).link
    probes = dict(_alone(link, timeouts))
    if "trouble" not in probes["handshake"]:
        with Stack(host, adoption).opened() as stack:
            probes |= {name: _with_a_provider(stack, probe) for name, probe in WITH_A_PROVIDER.items()}
    return {"name": adoption.name, "probes": {name: _redacted(host, facts) for name, facts in probes.items()}}


def _redacted(host: Host, facts: Facts) -> Facts:
    """Only what the driver or the provider said. The rest is ours, and the verdict rests on its being whole."""
    clean, seen = host.redactor.value, facts.get("seen")
    if not isinstance(seen, dict):
        return facts | {name: clean(facts[name]) for name in ("text", "stderr") if name in facts}
    own = words_in(seen.get("sent"))
    return {"seen": seen | {name: clean(seen[name], own) for name in ("raised", "back") if name in seen}}


def _alone(link: Link, timeouts: Timeouts) -> Iterator[tuple[str, Facts]]:
    conversation = Conversation(link.launch)

    def greet() -> Any:
        runtime = conversation.ask("hello", link.hello, results.greeting, link.start_limit, "hello").runtime
        return asdict(runtime) | {"inexpressible": [*INEXPRESSIBLE.get(runtime.language, {}), *runtime.inexpressible]}

    try:
        yield "handshake", (handshake := _attempt(greet, may_be_refused=True))
        for name, probe in () if "trouble" in handshake else ALONE.items():
            if not conversation.process.is_running:
                conversation = Conversation(link.launch)
                _attempt(greet, may_be_refused=True)
            yield name, _attempt(partial(probe, conversation, timeouts.call))
    finally:
        conversation.process.kill()


def _with_a_provider(stack: Stack, probe: Callable[[Any], Any]) -> Facts:
    def build() -> None:
        stack.control.seed(canonical_flags())
        if raised := stack.subject.build(stack.session().endpoint).raised:
            raise ProviderFault(f"The provider's constructor raised {raised}")

    def probe_and_release() -> Any:
        seen = probe(stack.subject)
        stack.subject.release()
        return seen

    built = _attempt(build, may_be_refused=True)
    facts = built if "trouble" in built else _attempt(probe_and_release)
    with contextlib.suppress(ProviderFault, SetupError):  # After trouble, which is on record.
        stack.subject.release()
    return facts


def _attempt(probe: Callable[[], Any], *, may_be_refused: bool = False) -> Facts:
    """Where a driver may answer with an error, that error is about the set-up, and ends the check."""
    try:
        return {"seen": probe()}
    except BrokenProtocol as breach:
        return {"trouble": "broken", "text": breach.summary, "stderr": breach.detail}
    except DriverLost as loss:
        return {"trouble": "broken", "text": f"The driver {loss.how}.", "stderr": loss.stderr or None}
    except ProviderFault as fault:
        return {"trouble": "unclear", "text": str(fault), "stderr": None}
    except SetupError as error:
        if may_be_refused:
            raise
        return {"trouble": "broken", "text": f"It answered with an error: {error.message}", "stderr": error.detail}
