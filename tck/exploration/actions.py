"""The actions of a generated scenario. Any list of them gives a valid scenario, so shrinking may remove any one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tck.core.flags import Flag
from tck.core.observations import Context, Request


@dataclass(frozen=True)
class Start:
    """Seeds these flags and starts a provider. A backend that cannot be seeded keeps the canonical flags."""

    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class Ask:
    """Evaluates the requests `rounds` times. With `together`, the calls overlap."""

    requests: tuple[Request, ...]
    rounds: int = 1
    together: bool = False


@dataclass(frozen=True)
class Change:
    """Changes and deletes flags. If `awaited`, the scenario waits for the change event."""

    flags: tuple[Flag, ...] = ()
    deleted: tuple[str, ...] = ()
    awaited: bool = True


@dataclass(frozen=True)
class Outage:
    """Stops the backend. If `awaited`, the scenario waits for the provider to notice."""

    awaited: bool = True


@dataclass(frozen=True)
class FaultyReply:
    """Makes the backend respond wrongly. `reply` completes the step "the backend answers with …"."""

    reply: str
    awaited: bool = True


@dataclass(frozen=True)
class Track:
    name: str
    context: Context | None
    details: Mapping[str, Any] | None
    is_direct: bool = False


@dataclass(frozen=True)
class Deliver:
    """Checks that a request's attributes reach the backend. It must follow a `Start`, or a cache may answer it."""

    request: Request


@dataclass(frozen=True)
class Do:
    """An action without arguments."""

    what: Literal[
        "recover",
        "shut down",
        "initialize",
        "replace",
        "run hooks",
        "add a provider",
        "take turns",
        "initialize twice",
        "end the event loop",
    ]


Action = Start | Ask | Change | Outage | FaultyReply | Track | Deliver | Do
