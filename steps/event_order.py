"""Which events came, in what order, and what they carried."""

import itertools
import time

from tck.core.observations import Event, EventKind
from tck.core.values import show
from tck.steps.events import history
from tck.steps.flag_metadata import is_flat
from tck.suite.definitions import check, step
from tck.worker.session import Mismatch, Session


@step("a quiet moment has passed")
def let_time_pass(session: Session) -> None:
    """Waits for `Timeouts.quiet`. Use it only to see that nothing more happens."""
    time.sleep(session.timeouts.quiet)


@step("the events so far are set aside")
def set_events_aside(session: Session) -> None:
    """Later steps about events that should not come look only at those from here on."""
    session.events_set_aside = len(session.inbox.all())


@check("there should have been no {kind} event", "there should have been no stale event")
def no_such_event(session: Session, kind: EventKind) -> None:
    if any(event.kind == kind for event in _providers_own(session)):
        raise Mismatch(None, f"no {kind} event", history(session))


@check("there should have been at most one {kind} event", "there should have been at most one change event")
def at_most_one_event(session: Session, kind: EventKind) -> None:
    if sum(event.kind == kind for event in _providers_own(session)) > 1:
        raise Mismatch(None, f"no more than one {kind} event", history(session))


@check("no change event should have come before the provider was ready")
def ready_comes_first(session: Session) -> None:
    first = next((event for event in session.inbox.all() if event.kind in ("ready", "change")), None)
    if first and first.kind == "change":
        raise Mismatch(None, "a ready event before any change event", history(session))


@check("no status should have been announced twice in a row")
def no_repeated_status(session: Session) -> None:
    statuses = [event.kind for event in _providers_own(session) if event.kind != "change"]
    if repeated := next((one for one, following in itertools.pairwise(statuses) if one == following), None):
        raise Mismatch(None, f"one {repeated} event for one change of status", history(session))


@check("every event should be complete")
def events_are_complete(session: Session) -> None:
    """An error has a message and a code, changed flags are a list of keys, and metadata is flat."""
    for event in _providers_own(session):
        changed = event.flags_changed
        if event.kind == "error" and not (
            isinstance(event.message, str) and event.message.strip() and event.error_code
        ):
            observed = f"message {show(event.message)}, error code {show(event.error_code)}"
            raise Mismatch("the error event", "a message and an error code", observed)
        if changed is not None and not (isinstance(changed, list) and all(isinstance(key, str) for key in changed)):
            raise Mismatch(f"the {event.kind} event's flags", "a list of keys", show(changed))
        if not is_flat(event.metadata):
            raise Mismatch(f"the {event.kind} event's metadata", "booleans, strings and numbers", show(event.metadata))


@check(
    "the provider itself should have emitted {kind} before its initialization ended",
    "the provider itself should have emitted ready before its initialization ended",
)
def signalled_in_time(session: Session, kind: EventKind) -> None:
    registration = range(next((event.sequence for event in session.inbox.all() if event.source == "sdk"), 0))
    window = registration if session.reinitialisation is None else session.reinitialisation
    for event in _providers_own(session):
        if event.kind == kind and event.sequence in window:
            session.witness(event)
            return
    raise Mismatch(None, f"its own {kind} event before initialise returns", history(session))


def _providers_own(session: Session) -> list[Event]:
    return [event for event in session.inbox.all()[session.events_set_aside :] if event.source == "provider"]
