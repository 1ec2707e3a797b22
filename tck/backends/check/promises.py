"""The control API's promises. Each one yields its objections, and holds if it has none."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tck.backends.check.findings import RESTART_SECONDS, UPLOADED_VALUE, Evidence, Finding, Moment, Verdict
from tck.core.flags import CHANGING_FLAG
from tck.core.values import show

Objections = Iterator[tuple[Verdict, str]]

_ABSENT = (404, 501)


def judge_promises(evidence: Evidence) -> tuple[Finding, ...]:
    if not evidence.moments:
        return ()
    on = _Promises(evidence)
    promises: list[tuple[str, str, Callable[[], Objections]]] = [
        ("healthz", "/healthz says that it is ready", on.health),
        ("start", "/start returns once flags are served", on.start),
        ("unknown-configuration", "/start refuses an unknown configuration", on.unknown_configuration),
        ("change", f"/change changes {CHANGING_FLAG}, with no restart", on.change),
        ("start-reseeds", "/start undoes changes", on.reseed),
        ("reset", "/reset undoes changes, with no outage", on.reset),
        ("stop", "/stop makes it unreachable", on.stop),
        ("stop-again", "/stop can be repeated", lambda: on.answers("second stop")),
        ("start-after-stop", "/start ends an outage, on the same ports", on.recovery),
        ("restart", "/restart is an outage that keeps changes", on.restart),
        ("additions-flags", "The flag set can be replaced", on.upload),
        ("additions-fault", "A fault can be injected and lifted", on.fault),
        ("additions-traffic", "Providers' requests are counted", on.traffic),
    ]
    return tuple(
        Finding(id, claim, *max(objections(), key=lambda found: found[0].gravity, default=(Verdict.HOLDS, None)))
        for id, claim, objections in promises
    )


class _Promises:
    def __init__(self, evidence: Evidence) -> None:
        self._at = evidence.moments
        # None if no provider could read the flag. Then nothing that rests on its value can be told.
        self._baseline = self._at["first start later"].value

    def health(self) -> Objections:
        yield from self._optional("health", absent=(404,))

    def start(self) -> Objections:
        yield from self.answers("first start", "start before additions", "last start")
        later = self._at["first start later"]
        if later.closed:
            yield Verdict.BROKEN, f"Port {later.closed[0]} takes no connections."
        yield from self._serves("first start", self._baseline)

    def unknown_configuration(self) -> Objections:
        moment = self._at["unknown configuration"]
        if moment.status != 400 or not moment.has_message:
            yield Verdict.BROKEN, f'Expected 400 with a JSON "message". It {moment.outcome}.'

    def change(self) -> Objections:
        yield from self.answers("change", "change before reset", "change before restart")
        yield from self._no_outage("change")
        if self._baseline is None:
            yield self._blind()
        elif (value := self._at["change"].value) in (None, self._baseline):
            yield Verdict.BROKEN, f"When the call had returned, a new provider {_read(value)}. Expected another value."

    def reseed(self) -> Objections:
        yield from self._serves("start after change", self._baseline)
        yield from self._was_changed("change")

    def reset(self) -> Objections:
        yield from self._optional("reset")
        if self._at["reset"].status == 200:
            yield from self._no_outage("reset")
            yield from self._serves("reset", self._baseline)
            yield from self._was_changed("change before reset")

    def stop(self) -> Objections:
        yield from self.answers("stop")
        moment = self._at["stop"]
        was_open = [port for port in moment.closed if port not in self._at["reset"].closed]
        if moment.value is not None:
            yield Verdict.BROKEN, f"When the call had returned, a new provider still {_read(moment.value)}."
        if lingering := [port for port in was_open if port not in moment.dropped]:
            yield Verdict.BROKEN, f"Port {lingering[0]} closed, but its connections stayed open."
        if self._baseline is None and not was_open:
            yield self._blind()

    def recovery(self) -> Objections:
        yield from self._serves("start after stop", self._baseline)

    def restart(self) -> Objections:
        yield from self._optional("restart")
        if (moment := self._at["restart"]).status != 200:
            return
        # The call may return when the outage begins, or when it has ended.
        is_down = moment.closed or (self._baseline is not None and moment.value is None)
        if not (is_down or moment.dropped or moment.seconds >= RESTART_SECONDS):
            yield self._blind() if self._baseline is None else (Verdict.BROKEN, "There was no outage.")
        yield from self._serves("restart later", self._at["change before restart"].value, "After the outage")
        yield from self._was_changed("change before restart")

    def upload(self) -> Objections:
        if "upload" not in self._at:
            yield Verdict.ABSENT, "Scenarios that need more than the canonical flags cannot run."
            return
        yield from self._serves("upload", UPLOADED_VALUE)
        yield from self._no_outage("upload")
        yield from self._serves("start after upload", UPLOADED_VALUE, "After /stop and /start?config=uploaded")

    def fault(self) -> Objections:
        if "fault" not in self._at:
            yield Verdict.ABSENT, "Scenarios about faulty replies cannot run."
            return
        yield from self.answers("fault")
        if (value := self._at["fault"].value) is not None:
            yield Verdict.BROKEN, f"While every reply should have been a 500, a new provider {_read(value)}."
        yield from self._serves("fault lifted", self._baseline, "When the fault was lifted")

    def traffic(self) -> Objections:
        if "traffic before" not in self._at:
            yield Verdict.ABSENT, "Scenarios about faulty replies cannot run."
            return
        yield from self.answers("traffic before", "traffic after")
        before, after = self._at["traffic before"].requests, self._at["traffic after"].requests
        if before is None or after is None:
            yield Verdict.BROKEN, 'The reply has no whole number of "requests".'
        elif self._baseline is None:
            yield self._blind()
        elif after <= before:
            yield Verdict.BROKEN, f"A provider read a flag, and the count went from {before} to {after}."

    def answers(self, *names: str) -> Objections:
        for moment in (self._at[name] for name in names):
            if moment.status != 200:
                yield Verdict.BROKEN, f"It {moment.outcome}."

    def _optional(self, name: str, absent: tuple[int, ...] = _ABSENT) -> Objections:
        if self._at[name].status in absent:
            yield Verdict.ABSENT, "It is optional."
        else:
            yield from self.answers(name)

    def _serves(self, name: str, expected: str | None, when: str = "When the call had returned") -> Objections:
        yield from self.answers(name)
        moment = self._at[name]
        if closed := self._newly_closed(moment):
            yield Verdict.BROKEN, f"{when}, port {closed[0]} took no connections."
        if self._baseline is None:
            yield self._blind()
        elif moment.value != expected:
            yield Verdict.BROKEN, f"{when}, a new provider {_read(moment.value)}. Expected {show(expected)}."

    def _no_outage(self, name: str) -> Objections:
        if broken := self._at[name].dropped or self._newly_closed(self._at[name]):
            yield Verdict.BROKEN, f"Port {broken[0]} dropped its connections."

    def _was_changed(self, name: str) -> Objections:
        if self._baseline is not None and self._at[name].value in (None, self._baseline):
            yield Verdict.UNCLEAR, "There was no change to undo or to keep."

    def _newly_closed(self, moment: Moment) -> list[str]:
        return [port for port in moment.closed if port not in self._at["first start later"].closed]

    def _blind(self) -> tuple[Verdict, str]:
        return Verdict.UNCLEAR, f"The call is answered, but it takes a provider that reads {CHANGING_FLAG} to see more."


def _read(value: str | None) -> str:
    return f"could not read {CHANGING_FLAG}" if value is None else f"read {show(value)}"
