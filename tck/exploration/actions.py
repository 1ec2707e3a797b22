"""What a generated scenario is made of. Any list of these can be written as a fair one, so any part can be cut."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tck.core.flags import Flag
from tck.core.observations import Context, Request


@dataclass(frozen=True)
class Start:
    """A first provider, on a backend with these flags. One that takes no flags of ours keeps the canonical ones."""

    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class Ask:
    requests: tuple[Request, ...]
    rounds: int = 1
    together: bool = False


@dataclass(frozen=True)
class Change:
    """Unless it is `awaited`, the scenario goes on before the provider can have heard of it."""

    flags: tuple[Flag, ...] = ()
    deleted: tuple[str, ...] = ()
    awaited: bool = True


@dataclass(frozen=True)
class Outage:
    awaited: bool = True


@dataclass(frozen=True)
class Fault:
    """`reply` completes "the backend answers with"."""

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
    """A question whose attributes must reach the backend. It comes first after a start, or it might be cached."""

    request: Request


@dataclass(frozen=True)
class Do:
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


Action = Start | Ask | Change | Outage | Fault | Track | Deliver | Do
