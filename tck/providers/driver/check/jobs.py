"""Sends probing requests to a driver in a worker, for `tck driver check`. Each probe returns what it saw as JSON."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from typing import Any, get_args

from tck.backends.backend import InProcess
from tck.core.adoption import Adoption, Driver, Timeouts
from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY, inexpressible_in
from tck.core.errors import NoWitness, ProviderFault, SetupError
from tck.core.flags import MISSING_FLAG
from tck.core.observations import Context, Request, Style, Via
from tck.core.privacy import words_in
from tck.core.status import CheckStatus
from tck.core.values import FlagType, decode, encode
from tck.files.documents import canonical_flags
from tck.providers.driver import protocol
from tck.providers.driver.harness import driver_harness
from tck.providers.driver.link import Link
from tck.providers.driver.process import BrokenProtocol, DriverLost, DriverProcess
from tck.providers.harness import Harness, Tracking
from tck.worker.host import Host
from tck.worker.scale import timeout_scale
from tck.worker.session import Session
from tck.worker.stack import Stack

_TIME = datetime(2024, 2, 29, 12, 30, 15, 250000, UTC)
_SAMPLES: dict[str, list[Any]] = {
    "scalars": [None, True, False, 0, 1, -7, 2**31 - 1, 0.1, -2.5, 1e-7, 0.123456789012345, "", "10", "null"],
    "whole-floats": [10.0, 0.0, 1e300],
    "large-integers": [2**31, 2**53 - 1, -(2**53) + 1],
    "datetimes": [_TIME, _TIME.astimezone(timezone(timedelta(hours=2))), {"visits": [_TIME]}],
    "structures": [{}, [], {"none": None}, [None, 1, [True]], {"a": {"b": []}}, {"$float": "text"}, {"__proto__": 1}],
    "text": ['"\\\n\r\t\0', "Grüße 旗 🚩", "\u2028\u2029\x85", "x" * 1_000_000],
}
_DEFAULTS: dict[FlagType, Any] = {"boolean": True, "string": "", "integer": 7, "float": 7.0, "object": {"a": [1, None]}}
_CONTEXT = Context("user-1", {"plan": "pro", "seats": 0})
_SERVED = "string-flag"
_BATCH = 50  # So many overlapping evaluations hardly ever finish in order by chance.


# Either `seen`, or a `problem` (the value of a CheckStatus) with its `text` and `stderr`.
ProbeResult = dict[str, Any]


def examine(host: Host, argv: Sequence[str]) -> list[dict[str, Any]]:
    """Probes each driver of the target, or the program `argv` with a bare InProcess()."""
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
    link = driver_harness(adoption, None, timeouts, scale, host.redactor.text).link
    probes = dict(_without_a_provider(link, timeouts))
    if "problem" not in probes["handshake"]:
        with Stack(host, adoption, surrounded=False).opened() as stack:
            probes |= {name: _with_a_provider(stack, probe) for name, probe in _WITH_A_PROVIDER.items()}
            probes["second-provider"] = _with_a_provider(stack, partial(_second_provider, stack))
            if stack.harness.runtime().is_client_side:
                probes["context"] = _with_a_provider(stack, partial(_context_change, seconds=timeouts.call))
    return {"name": adoption.name, "probes": {name: _redacted(host, result) for name, result in probes.items()}}


def _redacted(host: Host, result: ProbeResult) -> ProbeResult:
    """Redacts what the driver or the provider said. The rest is our own data, which the judge needs intact."""
    clean, seen = host.redactor.value, result.get("seen")
    if not isinstance(seen, dict):
        return result | {name: clean(result[name]) for name in ("text", "stderr") if name in result}
    own = words_in(seen.get("sent"))
    return {"seen": seen | {name: clean(seen[name], own) for name in ("raised", "back") if name in seen}}


def _without_a_provider(link: Link, timeouts: Timeouts) -> Iterator[tuple[str, ProbeResult]]:
    driver = DriverProcess(link.launch)

    def shake_hands() -> Any:
        handshake = driver.ask("hello", link.hello, protocol.read_handshake, link.start_limit, "hello")
        runtime, features = (
            handshake.runtime,
            {
                "features": sorted(handshake.features),
                "announced": handshake.announced,
                "unexamined": handshake.unexamined,
            },
        )
        known = inexpressible_in(runtime.language, runtime.sdk_version)
        by_paradigm = SERVER_ONLY if runtime.is_client_side else CLIENT_ONLY
        return asdict(runtime) | features | {"inexpressible": [*known, *runtime.inexpressible, *by_paradigm]}

    try:
        yield "handshake", (handshake := _attempt(shake_hands, may_be_refused=True))
        for name, probe in () if "problem" in handshake else _WITHOUT_A_PROVIDER.items():
            if not driver.is_running:
                driver.close()
                driver = DriverProcess(link.launch)
                _attempt(shake_hands, may_be_refused=True)
            yield name, _attempt(partial(probe, driver, timeouts.call))
    finally:
        driver.close()


def _with_a_provider(stack: Stack, probe: Callable[[Any], Any]) -> ProbeResult:
    def build() -> None:
        stack.control.seed(canonical_flags())
        if raised := stack.harness.build(stack.session(Session).endpoint).raised:
            raise ProviderFault(f"The provider's constructor raised {raised}")

    def probe_and_release() -> Any:
        seen = probe(stack.harness)
        stack.harness.release()
        return seen

    built = _attempt(build, may_be_refused=True)
    result = built if "problem" in built else _attempt(probe_and_release)
    with contextlib.suppress(ProviderFault, SetupError):  # Only after a problem that is already recorded.
        stack.harness.release()
    return result


def _attempt(probe: Callable[[], Any], *, may_be_refused: bool = False) -> ProbeResult:
    """Runs a probe. If it `may_be_refused`, an error response is a set-up error, and ends the command."""
    try:
        return {"seen": probe()}
    except BrokenProtocol as breach:
        return {"problem": CheckStatus.BROKEN.value, "text": breach.summary, "stderr": breach.detail}
    except DriverLost as loss:
        return {"problem": CheckStatus.BROKEN.value, "text": f"The driver {loss.how}.", "stderr": loss.stderr or None}
    except ProviderFault as fault:
        return {"problem": CheckStatus.INCONCLUSIVE.value, "text": str(fault), "stderr": None}
    except NoWitness as missing:
        return {"problem": CheckStatus.NOT_APPLICABLE.value, "text": missing.message, "stderr": None}
    except SetupError as error:
        if may_be_refused:
            raise
        return {
            "problem": CheckStatus.BROKEN.value,
            "text": f"It answered with an error: {error.message}",
            "stderr": error.detail,
        }


def _echo(samples: list[Any]) -> Callable[[DriverProcess, float], Any]:
    def probe(driver: DriverProcess, seconds: float) -> Any:
        sent = [encode(sample) for sample in samples]
        back = [driver.ask("echo", {"value": value}, decode, seconds, "echo") for value in sent]
        return {"sent": sent, "back": encode(back)}

    return probe


def _unknown_member(driver: DriverProcess, seconds: float) -> None:
    driver.ask("echo", {"value": 1}, decode, seconds, "echo")
    driver.probe("echo", {"value": 1, "fromALaterRelease": True}, decode, seconds, "echo")


def _unknown_request(driver: DriverProcess, seconds: float) -> Any:
    if driver.handshake and driver.handshake.announced is not None:
        raise NoWitness("It lists its features, so it is sent no other request.")
    try:
        driver.probe("from-a-later-release", {}, lambda result: result, seconds, "An unknown request")
    except BrokenProtocol:
        raise
    except SetupError:
        driver.ask("echo", {"value": 1}, decode, seconds, "echo")
        return {"refused": True}
    return {"refused": False}


def _end_of_input(driver: DriverProcess, seconds: float) -> Any:
    return {"left": driver.close()}


def _registration(harness: Harness) -> Any:
    before = _kinds(harness)
    raised = harness.register().raised
    status = harness.status() if harness.has("status") else None
    return {"before": before, "raised": raised, "status": status, "kinds": _kinds(harness)}


def _answers(harness: Harness) -> Any:
    harness.register()
    served, missing = harness.evaluate(
        [Request(key, "string", "fallback", _CONTEXT) for key in (_SERVED, MISSING_FLAG)]
    )
    return {"back": encode([served.value, served.error_code or served.raised, missing.error_code])}


def _naming(harness: Harness) -> None:
    harness.metadata()


def _package(harness: Harness) -> None:
    harness.require("version")
    harness.register()
    harness.version()


def _second_provider(stack: Stack, harness: Harness) -> Any:
    harness.register()
    harness.swap()
    harness.build(stack.session(Session).endpoint)
    harness.register()
    harness.swap()
    try:
        return _defaults_and_answers(harness, [Request(MISSING_FLAG, "string", "fallback", _CONTEXT)], False)
    finally:  # As in a scenario, both are released together.
        harness.release()
        harness.swap()


def _event_loop(harness: Harness) -> None:
    harness.require("async")
    harness.register()
    request = Request(_SERVED, "string", "fallback", _CONTEXT, style="async")
    for step in (harness.end_event_loop, partial(harness.holds_event_loop, request)):
        with contextlib.suppress(NoWitness):
            step()


def _events(harness: Harness) -> Any:
    harness.require("events")
    harness.register()
    return {"first": _kinds(harness), "again": _kinds(harness)}


def _batch(together: bool) -> Callable[[Harness], Any]:
    requests = [Request(MISSING_FLAG, "string", f"default {number}", _CONTEXT) for number in range(_BATCH)]

    def probe(harness: Harness) -> Any:
        harness.require("together" if together else "batch")
        harness.register()
        return _defaults_and_answers(harness, requests, together)

    return probe


def _types(harness: Harness) -> Any:
    harness.register()
    requests = [Request(MISSING_FLAG, type, default, _CONTEXT) for type, default in _DEFAULTS.items()]
    return _defaults_and_answers(harness, requests, False)


def _call_styles(harness: Harness) -> None:
    harness.register()
    vias: tuple[Via, ...] = get_args(Via)
    for context, via, style, tamper in itertools.product((None, _CONTEXT), vias, get_args(Style), (False, True)):
        with contextlib.suppress(NoWitness):  # The driver does not claim this one.
            harness.evaluate([Request("object-flag", "object", {}, context, via, style, tamper)])


def _hooks(harness: Harness) -> None:
    harness.register()
    for flag in ("string-flag", MISSING_FLAG):
        harness.hooks(Request(flag, "string", "fallback", _CONTEXT))


def _tracking(harness: Harness) -> None:
    harness.register()
    harness.track(Tracking("checkout", _CONTEXT, {"value": 9.99, "attributes": {"currency": "EUR"}}))
    harness.track(Tracking("checkout", via="provider", style="minimal"))


def _watching(harness: Harness) -> None:
    harness.register()
    harness.watch(Request("string-flag", "string", "fallback"))


def _lifecycle(harness: Harness) -> None:
    harness.register()
    for step in (partial(harness.blockers, 0), harness.shutdown, partial(harness.leaks, 0), harness.initialize):
        with contextlib.suppress(NoWitness):
            step()


def _context_change(harness: Harness, seconds: float) -> Any:
    harness.require("events", "status", "watch")
    harness.keep_storage()
    harness.set_context(Context("user-0"), 0)
    if raised := harness.register().raised:
        raise ProviderFault(f"The provider's initialisation raised {raised}")
    request, seen = Request(MISSING_FLAG, "string", "fallback"), len(_kinds(harness))
    harness.watch_context_changes(request)
    harness.set_context(_CONTEXT, 0)
    call = harness.set_context(None, seconds)
    after = {"status": harness.status(), "kinds": _kinds(harness)[seen:]}
    return {"ended": call.result, "raised": call.raised, "watched": len(harness.watch_context_changes(request))} | after


def _kinds(harness: Harness) -> Any:
    """Returns the kinds of the events so far, or None if the driver cannot report them."""
    return [event.kind for event in harness.events(0)] if harness.has("events") else None


def _defaults_and_answers(harness: Harness, requests: list[Request], together: bool) -> Any:
    """Evaluates a missing flag, for which every provider must return the default that it was given."""
    answers = harness.evaluate(requests, together=together)
    return {"sent": [encode(request.default) for request in requests], "back": [encode(a.value) for a in answers]}


# These need no provider, so whatever goes wrong in them is the driver's fault.
_WITHOUT_A_PROVIDER: dict[str, Callable[[DriverProcess, float], Any]] = {
    **{name: _echo(samples) for name, samples in _SAMPLES.items()},
    "unknown-member": _unknown_member,
    "unknown-request": _unknown_request,
    "end-of-input": _end_of_input,
}
# Each gets a provider that is built, and not yet registered.
_WITH_A_PROVIDER: dict[str, Callable[[Harness], Any]] = {
    "start": _registration,
    "answers": _answers,
    "name": _naming,
    "package": _package,
    "events": _events,
    "types": _types,
    "batch": _batch(together=False),
    "together": _batch(together=True),
    "manners": _call_styles,
    "hooks": _hooks,
    "tracking": _tracking,
    "watching": _watching,
    "event-loop": _event_loop,
    "lifecycle": _lifecycle,
    "fresh-start": _registration,
}
