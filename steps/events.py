"""Waiting for events."""

from tck.model.observations import Event, EventKind
from tck.model.values import show
from tck.session.mismatch import Mismatch
from tck.session.session import Session, needed
from tck.session.vocabulary import check, step


@step("a {kind} event handler", "a change event handler")
def listen(session: Session, kind: EventKind) -> None:
    session.inbox.listen(kind)


@check("a {kind} event was fired", "a change event was fired")
@check("the {kind} event handler should have been executed", "the stale event handler should have been executed")
def await_event(session: Session, kind: EventKind) -> None:
    _await(session, kind, session.timeouts.event)


@check(
    "the {kind} event handler should have been executed within {int}ms",
    "the error event handler should have been executed within 10000ms",
)
def await_event_within(session: Session, kind: EventKind, milliseconds: int) -> None:
    _await(session, kind, milliseconds / 1000)


@check("the flag should be part of the event payload")
def event_names_the_flag(session: Session) -> None:
    changed = needed(session.latest(Event, lambda event: event.kind == "change"), "a change event").flags_changed
    if not isinstance(changed, list) or session.request.flag not in changed:
        raise Mismatch("the change event's flags", f"a list with {show(session.request.flag)}", show(changed))


def history(session: Session) -> str:
    """The scenario's events so far, for a failure's message."""
    events = [event.kind + (" (from the SDK)" if event.source == "sdk" else "") for event in session.inbox.all()]
    return f"the events were: {', '.join(events[:12])}{', …' * (len(events) > 12)}" if events else "no event at all"


def _await(session: Session, kind: EventKind, seconds: float) -> None:
    event = session.inbox.take(kind, seconds)
    if event is None:
        raise Mismatch(None, f"a new {kind} event within {seconds:g} s", f"none came; {history(session)}")
    session.record(event)
