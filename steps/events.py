"""Waiting for events."""

from tck.conformance.scenario import expected_for
from tck.core.observations import Event, EventKind
from tck.core.values import show
from tck.suite.definitions import check, step
from tck.worker.session import Mismatch, Session, expect, needed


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


@step("a change event handler that evaluates the flag")
def listen_and_evaluate(session: Session) -> None:
    session.subject.watch(session.request)


@check("that handler should get the right answer")
def handler_sees_the_change(session: Session) -> None:
    """It evaluates at the very moment of each change event."""
    expected = expected_for(session.request, session.control.flags)
    answers = session.poll(
        lambda: session.subject.watch(session.request), lambda got: any(map(expected.is_met_by, got))
    )
    if not answers:
        raise Mismatch(None, f"a change event within {session.timeouts.event:g} s", f"none came; {history(session)}")
    answer = session.record(next(filter(expected.is_met_by, answers), answers[-1]))
    expect(answer, expected.is_met_by(answer), f"{expected}, in a handler of the event that announced the change")


@check('the flag "{}" should be announced as changed', 'the flag "changing-flag" should be announced as changed')
def some_event_names(session: Session, key: str) -> None:
    """By any change event that was not set aside. A provider may announce several flags in one event or in many."""

    def naming() -> Event | None:
        events = session.inbox.all()[session.events_set_aside :]
        return next((e for e in events if isinstance(e.flags_changed, list) and key in e.flags_changed), None)

    if session.poll(naming, bool) is None:
        named = [
            event.flags_changed for event in session.inbox.all()[session.events_set_aside :] if event.kind == "change"
        ]
        raise Mismatch("the change events' flags", f"{show(key)} among them", show(named))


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
