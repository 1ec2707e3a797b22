"""The seam to the provider: all that a step can do to one, wherever it runs."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tck.core.adoption import Endpoint
from tck.core.errors import ScenarioError
from tck.core.observations import Call, Context, Evaluation, Event, Request, Style, Via

CONTEXT_CHANGE = "The provider's change of context"


@dataclass(frozen=True)
class Runtime:
    """Where the provider runs. `inexpressible` maps the capabilities that its SDK cannot ask about to the reason."""

    language: str
    sdk: str
    sdk_version: str
    inexpressible: Mapping[str, str] = field(default_factory=dict)
    is_client_side: bool = False


@dataclass(frozen=True)
class Package:
    """What holds the provider, as far as that can be told. `purl` is its package URL, with the version."""

    version: str | None = None
    purl: str | None = None


@dataclass(frozen=True)
class Tracking:
    """A tracking event. `details` has an optional "value" and optional "attributes"."""

    name: str
    context: Context | None = None
    details: Mapping[str, Any] | None = None
    via: Via = "client"
    style: Style = "sync"


@dataclass(frozen=True)
class LateCrash:
    """A crash of work that a provider left running. `scenario` is the id of the one in which it was built."""

    scenario: str
    message: str


class Harness(ABC):
    """Holds a provider from `build` to `release`, and perhaps a second that `swap` has set aside.

    An exception of the provider's is recorded in the result, not raised. A hang or an exit raises ProviderFault, and a
    broken adoption raises SetupError. The harness puts the adoption's base context under every request's own.
    """

    can_debug = False
    # The id of the scenario that is running. Providers that are built from now on belong to it.
    scenario = ""

    @abstractmethod
    def runtime(self) -> Runtime: ...

    @property
    @abstractmethod
    def has_unavailable_factory(self) -> bool: ...

    @abstractmethod
    def build(self, endpoint: Endpoint, *, unavailable: bool = False) -> Call:
        """Make a new provider. `unavailable` picks the factory for a dead backend, where there is one.

        The result, if there is one, lists what it has of initialize, shutdown, track and async.
        """

    @abstractmethod
    def register(self) -> Call:
        """Hand the provider to the SDK, and wait until its initialisation ends."""

    @abstractmethod
    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        """The answers, in order. `together` makes the calls overlap. The time limit is for each, not for the batch."""

    @abstractmethod
    def events(self, start: int, wait: float = 0) -> list[Event]:
        """The events from sequence number `start` on. If there is none yet, wait that long for one."""

    @abstractmethod
    def watch(self, request: Request) -> list[Evaluation]:
        """From now on, evaluate this at each change event, as a handler would. Returns the answers so far."""

    @abstractmethod
    def status(self) -> str:
        """The client's provider status: not-ready, ready, reconciling, stale, error or fatal."""

    @abstractmethod
    def initialize(self) -> Call:
        """Call the provider directly; the SDK is not told."""

    @abstractmethod
    def shutdown(self) -> Call:
        """Call the provider directly; the SDK is not told."""

    @abstractmethod
    def metadata(self) -> Call:
        """The result is the provider's name."""

    @abstractmethod
    def package(self) -> Package: ...

    def version(self) -> str | None:
        return self.package().version

    @abstractmethod
    def hooks(self, request: Request) -> Call:
        """Take the provider's hooks through one evaluation, stage by stage.

        The result has an object for each hook: `name`; `implements`, its stages among before, after, error and
        finally; and `ran`, a list of `stage`, `raised` (null or text), `returned` ("nothing", "context" or a type's
        name) and `altered` (a list among flag, type, default, context and hints).
        """

    @abstractmethod
    def track(self, tracking: Tracking) -> Call:
        """The result lists the arguments ("context", "details") that the call changed."""

    @abstractmethod
    def leaks(self, wait: float) -> Call:
        """Wait that long at most for all that the provider started to end. The result names what is left."""

    @abstractmethod
    def blockers(self, wait: float) -> Call:
        """Like `leaks`, for what would keep the process from exiting if nobody shut the provider down."""

    @abstractmethod
    def end_event_loop(self) -> None:
        """The next asynchronous evaluation runs on a new loop, in a language where a program can have several."""

    def interrupting(self, request: Request) -> contextlib.AbstractContextManager[list[Evaluation]]:
        """While this thread is in a method of the provider, another evaluates this. Gives the answers, at the end.

        A driver takes one request at a time, so behind one there are none.
        """
        return contextlib.nullcontext([])

    @abstractmethod
    def swap(self) -> None:
        """Set the provider aside, alive, and take up the one that was set aside, if any."""

    @abstractmethod
    def release(self) -> Call | None:
        """Shut the provider down, unless a step has, and forget it."""

    @abstractmethod
    def late_crashes(self) -> list[LateCrash]:
        """The crashes of released providers since the last call."""

    def startup_seconds(self, began: float, ended: float) -> float:
        """For how long the runtime was still starting up between these monotonic times, if it measures that."""
        return 0

    def set_context(self, context: Context | None, wait: float) -> Call:
        """Begin a change to this context, if one is given, and wait that long at most for every change to end.

        The result is whether they have, and `raised` is the latest one's. Before `register`, it only sets the context.
        """
        raise _server_side()

    def watch_context_changes(self, request: Request) -> list[Evaluation]:
        """As `watch`, at each context-changed event, with whatever context the provider then has."""
        raise _server_side()

    def keep_storage(self) -> None:
        """The next provider finds what this one has stored, as on a second visit."""
        raise _server_side()

    def isolate(self) -> None:
        """See to it that what earlier providers left is not laid on the next."""
        self.close()

    def close(self) -> None:  # noqa: B027
        """The run is over."""

    def debug(self, explanation: str, frames: Sequence[str], request: Request | None) -> None:  # noqa: B027
        """Open the debugger at the exception that had these frames, or else in a second call with this request."""

    def live_objects(self) -> tuple[Any, Any] | None:
        """The SDK's client and the provider, for extension steps. None if they are in another process."""
        return None


def _server_side() -> ScenarioError:
    return ScenarioError("A step needs a client-side provider.", "Tag its scenario @client-side.")
