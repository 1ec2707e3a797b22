"""Attributes and tracking events that do not reach the backend as they were given."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from tck.reference.networked import Body, NetworkedProvider
from tck.reference.provider import MaybeContext, ReferenceProvider


class ZoneIsDropped(ReferenceProvider):
    """Passes a datetime's local time on, without its zone."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context).items()
        return {name: value.replace(tzinfo=None) if isinstance(value, datetime) else value for name, value in given}


class TimeOfDayIsDropped(ReferenceProvider):
    """Passes only a datetime's date on."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context).items()
        return {name: str(value.date()) if isinstance(value, datetime) else value for name, value in given}


class _Sending(NetworkedProvider):
    only: tuple[str, ...] = ("extended/delivery/*",)


class OnlyScalarsAreSent(_Sending):
    """Silently leaves datetimes, lists and structures out of its requests."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context).items()
        return {name: value for name, value in given if not isinstance(value, (dict, list, datetime))}


class LongTextIsCut(_Sending):
    """Sends the first 255 characters of an attribute."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context).items()
        return {name: value[:255] if isinstance(value, str) else value for name, value in given}


class LastEventsAreNotFlushed(_Sending):
    """Gathers tracking events for a batch, and drops it at a shutdown."""

    only = ("extended/delivery/a-tracking-event-*/nothing",)

    def track(self, *_: Any, **__: Any) -> None:
        pass


class EventLosesItsDetails(_Sending):
    """Sends a tracking event's name and context alone."""

    def event(self, name: str, context: MaybeContext, details: Any) -> Body:
        return super().event(name, context, None)
