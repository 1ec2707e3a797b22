"""The actions of a generated scenario. Any list of them can be written as Gherkin, so shrinking may remove any one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from tck.core.flags import Flag
from tck.core.observations import Request
from tck.providers.harness import Tracking


class Verb(Enum):
    """The kinds of action. Each comment names the members of `Action` that the verb reads."""

    ASK = auto()  # requests, times
    OVERLAP = auto()  # requests, times
    DELIVER = auto()  # requests
    CHANGE = auto()  # flags, deleted, awaited
    STOP_BACKEND = auto()  # awaited
    FAULT = auto()  # reply, awaited
    RECOVER = auto()
    SHUT_DOWN = auto()  # is_interrupted
    INITIALIZE = auto()
    REPLACE = auto()  # with_context
    ADD_PROVIDER = auto()  # requests
    TRACK = auto()  # event
    INTERRUPT = auto()
    RUN_HOOKS = auto()
    END_EVENT_LOOP = auto()


class Reply(NamedTuple):
    """`text` completes the step "the backend answers with …". Only a "failing" reply excuses an error."""

    text: str
    kind: Literal["failing", "lean", "broken flag"]
    tags: Sequence[str]


_STATUSES = [*"400 401 403 404 408 429 500 502 503 504".split(), "429 once", "500 once", "503 once", "503 twice"]  # noqa: SIM905
_FAILURES = [*(f"status {status}" for status in _STATUSES), "a broken body", "an empty body"]
_OF_STREAMS = ["a refused stream", "a stream that is cut in a message", "a silent stream", "a broken message"]
_LEAN = ["unknown fields", "no optional fields", "no variant", "no metadata", "no error details"]
_BROKEN_FLAGS = ["a malformed rule in another flag", "another flag that is malformed"]
REPLIES = [
    *(Reply(text, "failing", ["@backend-faults"]) for text in _FAILURES),
    *(Reply(text, "failing", ["@backend-faults", "@streaming"]) for text in _OF_STREAMS),
    *(Reply(text, "broken flag", ["@malformed-flags"]) for text in _BROKEN_FLAGS),
    *(Reply(text, "lean", ["@reply-fields"]) for text in _LEAN),
]


@dataclass(frozen=True)
class Action:
    """One thing that a scenario does. If it is `awaited`, the scenario waits for the provider to notice it."""

    verb: Verb
    requests: tuple[Request, ...] = ()
    times: int = 1
    flags: tuple[Flag, ...] = ()
    deleted: tuple[str, ...] = ()
    awaited: bool = True
    is_interrupted: bool = False
    with_context: bool = False
    reply: Reply | None = None
    event: Tracking | None = None


@dataclass(frozen=True)
class Case:
    """The flags that a scenario starts with, its actions, and the capabilities that it may rely on."""

    flags: tuple[Flag, ...]
    actions: tuple[Action, ...]
    tags: tuple[str, ...]
