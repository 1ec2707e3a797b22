"""Checks the recorded control calls against each promise of the control API."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tck.backends.check.record import RESTART_SECONDS, UPLOADED_VALUE, BackendRecord, ControlCall
from tck.backends.check.result import BackendCheck
from tck.core.flags import CHANGING_FLAG
from tck.core.status import CheckStatus
from tck.core.values import show

_ABSENT = (404, 501)


_Breaches = Iterator[tuple[CheckStatus, str]]


def judge_promises(record: BackendRecord) -> list[BackendCheck]:
    if not record.calls:
        return []
    check = _Promises(record)
    promises: list[tuple[str, str, Callable[[], _Breaches]]] = [
        ("healthz", "/healthz says that it is ready", check.health),
        ("start", "/start returns once flags are served", check.start),
        ("unknown-configuration", "/start refuses an unknown configuration", check.unknown_configuration),
        ("change", f"/change changes {CHANGING_FLAG}, with no restart", check.change),
        ("start-reseeds", "/start undoes changes", check.reseed),
        ("reset", "/reset undoes changes, with no outage", check.reset),
        ("stop", "/stop makes it unreachable", check.stop),
        ("stop-again", "/stop can be repeated", lambda: check.succeeded("second stop")),
        ("start-after-stop", "/start ends an outage, on the same ports", check.recovery),
        ("restart", "/restart is an outage that keeps changes", check.restart),
        ("additions-flags", "The flag set can be replaced", check.upload),
        ("additions-fault", "A fault can be injected and lifted", check.fault),
        ("additions-traffic", "Providers' requests are counted", check.traffic),
    ]
    return [BackendCheck.worst_of(name, claim, breaches()) for name, claim, breaches in promises]


class _Promises:
    """Has a method for each promise. It yields the evidence against the promise, which holds if there is none."""

    def __init__(self, record: BackendRecord) -> None:
        self._calls = record.calls
        # None if no provider could read the flag. The checks that need its value are then inconclusive.
        self._baseline = self._calls["first start later"].value

    def health(self) -> _Breaches:
        yield from self._optional("health", absent=(404,))

    def start(self) -> _Breaches:
        yield from self.succeeded("first start", "start before additions", "last start")
        later = self._calls["first start later"]
        if later.closed:
            yield CheckStatus.BROKEN, f"Port {later.closed[0]} takes no connections."
        yield from self._serves("first start", self._baseline)

    def unknown_configuration(self) -> _Breaches:
        call = self._calls["unknown configuration"]
        if call.status != 400 or not call.has_message:
            yield CheckStatus.BROKEN, f'Expected 400 with a JSON "message". It {call.outcome}.'

    def change(self) -> _Breaches:
        yield from self.succeeded("change", "change before reset", "change before restart")
        yield from self._no_outage("change")
        if self._baseline is None:
            yield self._needs_a_provider()
        elif (value := self._calls["change"].value) in (None, self._baseline):
            yield (
                CheckStatus.BROKEN,
                f"When the call had returned, a new provider {_read(value)}. Expected another value.",
            )

    def reseed(self) -> _Breaches:
        yield from self._serves("start after change", self._baseline)
        yield from self._was_changed("change")

    def reset(self) -> _Breaches:
        yield from self._optional("reset")
        if self._calls["reset"].status == 200:
            yield from self._no_outage("reset")
            yield from self._serves("reset", self._baseline)
            yield from self._was_changed("change before reset")

    def stop(self) -> _Breaches:
        yield from self.succeeded("stop")
        call = self._calls["stop"]
        was_open = [port for port in call.closed if port not in self._calls["reset"].closed]
        if call.value is not None:
            yield CheckStatus.BROKEN, f"When the call had returned, a new provider still {_read(call.value)}."
        if lingering := [port for port in was_open if port not in call.dropped]:
            yield CheckStatus.BROKEN, f"Port {lingering[0]} closed, but its connections stayed open."
        if self._baseline is None and not was_open:
            yield self._needs_a_provider()

    def recovery(self) -> _Breaches:
        yield from self._serves("start after stop", self._baseline)

    def restart(self) -> _Breaches:
        yield from self._optional("restart")
        if (call := self._calls["restart"]).status != 200:
            return
        # The call may return when the outage begins, or when it has ended.
        is_down = call.closed or (self._baseline is not None and call.value is None)
        if not (is_down or call.dropped or call.seconds >= RESTART_SECONDS):
            yield self._needs_a_provider() if self._baseline is None else (CheckStatus.BROKEN, "There was no outage.")
        yield from self._serves("restart later", self._calls["change before restart"].value, "After the outage")
        yield from self._was_changed("change before restart")

    def upload(self) -> _Breaches:
        if "upload" not in self._calls:
            yield CheckStatus.NOT_APPLICABLE, "Scenarios that need more than the canonical flags cannot run."
            return
        yield from self._serves("upload", UPLOADED_VALUE)
        yield from self._no_outage("upload")
        yield from self._serves("start after upload", UPLOADED_VALUE, "After /stop and /start?config=uploaded")

    def fault(self) -> _Breaches:
        if "fault" not in self._calls:
            yield CheckStatus.NOT_APPLICABLE, "Scenarios about faulty responses cannot run."
            return
        yield from self.succeeded("fault")
        if (value := self._calls["fault"].value) is not None:
            yield CheckStatus.BROKEN, f"While every response should have been a 500, a new provider {_read(value)}."
        yield from self._serves("fault lifted", self._baseline, "When the fault was lifted")

    def traffic(self) -> _Breaches:
        if "traffic before" not in self._calls:
            yield CheckStatus.NOT_APPLICABLE, "Scenarios about faulty responses cannot run."
            return
        yield from self.succeeded("traffic before", "traffic after")
        before, after = self._calls["traffic before"].requests, self._calls["traffic after"].requests
        if before is None or after is None:
            yield CheckStatus.BROKEN, 'The response has no whole number of "requests".'
        elif self._baseline is None:
            yield self._needs_a_provider()
        elif after <= before:
            yield CheckStatus.BROKEN, f"A provider read a flag, and the count went from {before} to {after}."

    def succeeded(self, *names: str) -> _Breaches:
        for call in (self._calls[name] for name in names):
            if call.status != 200:
                yield CheckStatus.BROKEN, f"It {call.outcome}."

    def _optional(self, name: str, absent: tuple[int, ...] = _ABSENT) -> _Breaches:
        if self._calls[name].status in absent:
            yield CheckStatus.NOT_APPLICABLE, "It is optional."
        else:
            yield from self.succeeded(name)

    def _serves(self, name: str, expected: str | None, when: str = "When the call had returned") -> _Breaches:
        yield from self.succeeded(name)
        call = self._calls[name]
        if closed := self._newly_closed(call):
            yield CheckStatus.BROKEN, f"{when}, port {closed[0]} took no connections."
        if self._baseline is None:
            yield self._needs_a_provider()
        elif call.value != expected:
            yield CheckStatus.BROKEN, f"{when}, a new provider {_read(call.value)}. Expected {show(expected)}."

    def _no_outage(self, name: str) -> _Breaches:
        if broken := self._calls[name].dropped or self._newly_closed(self._calls[name]):
            yield CheckStatus.BROKEN, f"Port {broken[0]} dropped its connections."

    def _was_changed(self, name: str) -> _Breaches:
        if self._baseline is not None and self._calls[name].value in (None, self._baseline):
            yield CheckStatus.INCONCLUSIVE, "There was no change to undo or to keep."

    def _newly_closed(self, call: ControlCall) -> list[str]:
        return [port for port in call.closed if port not in self._calls["first start later"].closed]

    def _needs_a_provider(self) -> tuple[CheckStatus, str]:
        return (
            CheckStatus.INCONCLUSIVE,
            f"The call is answered, but checking its effect needs a provider that reads {CHANGING_FLAG}.",
        )


def _read(value: str | None) -> str:
    return f"could not read {CHANGING_FLAG}" if value is None else f"read {show(value)}"
