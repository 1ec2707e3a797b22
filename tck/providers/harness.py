"""Defines Harness, the interface through which steps use a provider in any language."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tck.core.adoption import Endpoint
from tck.core.errors import MissingFeatures, ScenarioError
from tck.core.observations import Call, Context, Evaluation, Event, Request, Style, Via

CONTEXT_CHANGE = "The provider's change of context"
# The kinds of work that a provider can leave running.
LEFTOVERS = ("threads", "timers", "sockets", "child processes")


@dataclass(frozen=True)
class Runtime:
    """Where the provider runs. `inexpressible` maps the capabilities that its SDK cannot ask about to the reason.

    `lacks` maps the features that its driver, if any, does not have to what they would let it do.
    """

    language: str
    sdk: str
    sdk_version: str
    inexpressible: Mapping[str, str] = field(default_factory=dict)
    is_client_side: bool = False
    lacks: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Package:
    """The package that contains the provider, if known. `purl` is its package URL, with the version."""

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
    """Holds a provider from `build` to `release`, and optionally a second one (see `swap`).

    A provider's exception is recorded in the result, not raised. A hang or an exit raises ProviderFault, and a broken
    adoption raises SetupError. The harness merges each request's context over the adoption's base context.
    """

    can_debug = False
    # The id of the scenario that is running. Providers that are built from now on belong to it.
    scenario = ""
    # While this is false, the provider is called with a request's own context. The client still adds the base context.
    adds_base_context = True
    # While this is true, `evaluate` and `shutdown` have an interrupted caller, if the language has such a state.
    is_interrupted = False
    _base: Context | None

    @property
    def _added_base(self) -> Context | None:
        return self._base if self.adds_base_context else None

    @abstractmethod
    def runtime(self) -> Runtime: ...

    def has(self, feature: str) -> bool:
        """Whether it has this feature of the driver protocol. A provider in our own process needs none."""
        return feature not in self.runtime().lacks

    def require(self, *features: str) -> None:
        """Raises MissingFeatures unless it has them all."""
        if lacks := {name: ability for name, ability in self.runtime().lacks.items() if name in features}:
            raise MissingFeatures(lacks)

    @property
    @abstractmethod
    def has_unavailable_factory(self) -> bool: ...

    @abstractmethod
    def build(self, endpoint: Endpoint, *, unavailable: bool = False, context: Context | None = None) -> Call:
        """Builds a new provider. `unavailable` picks the factory for a dead backend, if there is one.

        `context`, over the base context, is what it will be initialised with. It is not merged into requests.

        The call's result, if any, lists which of initialize, shutdown, track, async and contextChange the provider has.
        """

    @abstractmethod
    def register(self, hold: float = 0) -> Call:
        """Registers the provider with the SDK, and waits until its initialisation ends.

        A READY or ERROR that another thread emits meanwhile is held back until that end has been recorded, or for
        `hold` seconds. So it comes before the end only if the initialisation waits for it.
        """

    @abstractmethod
    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        """Evaluates the requests and returns the answers in order. The timeout applies to each, not to the batch.

        With `together`, the calls overlap.
        """

    @abstractmethod
    def events(self, start: int, wait: float = 0) -> list[Event]:
        """Returns the events from sequence number `start` on. If there is none yet, waits up to `wait` seconds."""

    @abstractmethod
    def watch(self, request: Request) -> list[Evaluation]:
        """Evaluates the request at each later change event, as a handler would. Returns the answers so far."""

    @abstractmethod
    def status(self) -> str:
        """Returns the client's provider status: not-ready, ready, reconciling, stale, error or fatal."""

    @abstractmethod
    def initialize(self, hold: float = 0) -> Call:
        """Initialises the provider directly, without telling the SDK. `hold` is as for `register`.

        The call's result, if any, is how many events there were when it returned.
        """

    @abstractmethod
    def shutdown(self) -> Call:
        """Shuts the provider down directly, without telling the SDK."""

    @abstractmethod
    def metadata(self) -> Call:
        """Reads the provider's metadata. The call's result is its name."""

    @abstractmethod
    def package(self) -> Package: ...

    def version(self) -> str | None:
        return self.package().version

    @abstractmethod
    def hooks(self, request: Request) -> Call:
        """Runs each stage of the provider's hooks for one evaluation.

        The result has an object for each hook: `name`; `implements`, its stages among before, after, error and
        finally; and `ran`, a list of `stage`, `raised` (null or text), `returned` ("nothing", "context" or a type's
        name) and `altered` (a list among flag, type, default, context and hints).
        """

    @abstractmethod
    def track(self, tracking: Tracking) -> Call:
        """Tracks an event. The call's result lists the arguments ("context", "details") that the provider changed."""

    @abstractmethod
    def leaks(self, wait: float) -> Call:
        """Waits up to `wait` seconds for all that the provider started to end.

        The call's result names what is left, and its `unexamined` what the harness cannot see.
        """

    @abstractmethod
    def blockers(self, wait: float) -> Call:
        """Like `leaks`, for what would keep the process from exiting if nobody shut the provider down."""

    @abstractmethod
    def end_event_loop(self) -> None:
        """Ends the event loop, so that the next asynchronous evaluation gets a new one, if the language has several."""

    @abstractmethod
    def holds_event_loop(self, request: Request) -> Call:
        """Begins an asynchronous evaluation, and cancels it once other tasks have had some turns.

        The call's result is whether it took long, and kept them from having those.
        """

    def interrupting(self, request: Request) -> contextlib.AbstractContextManager[list[Evaluation]]:
        """Evaluates the request on another thread while this one is inside a method of the provider.

        It yields the list that collects the answers. A driver takes one request at a time, so its list stays empty.
        """
        return contextlib.nullcontext([])

    @abstractmethod
    def swap(self) -> None:
        """Exchanges the current provider with the second one, if any. Both keep running."""

    @abstractmethod
    def release(self) -> Call | None:
        """Shuts the provider down, unless a step has, and forgets it."""

    @abstractmethod
    def late_crashes(self) -> list[LateCrash]:
        """Returns the crashes of released providers since the last call."""

    def startup_seconds(self, began: float, ended: float) -> float:
        """Returns how long the runtime was starting up between these monotonic times, if it measures that."""
        return 0

    def set_context(self, context: Context | None, wait: float) -> Call:
        """Starts a change to this context, if one is given, and waits up to `wait` seconds for all changes to end.

        The call's result is whether they ended, and `raised` is the latest one's error. Before `register`, it only
        stores the context.
        """
        raise _server_side()

    def watch_context_changes(self, request: Request) -> list[Evaluation]:
        """Like `watch`, but at each context-changed event, and with the provider's context at that time."""
        raise _server_side()

    def keep_storage(self) -> None:
        """Keeps this provider's storage for the next one, as on a second visit to a page."""
        raise _server_side()

    def leave_secure_context(self) -> None:  # noqa: B027
        """Gives the next provider a page that is no secure context, if it runs in a page."""

    def isolate(self) -> None:
        """Ends whatever earlier providers left running, so that the next one is not blamed for it."""
        self.close()

    def close(self) -> None:  # noqa: B027
        """Ends the driver, if there is one. A later request starts a new one."""

    def debug(self, explanation: str, frames: Sequence[str], request: Request | None) -> None:  # noqa: B027
        """Opens the debugger at the exception that had these frames, or else while repeating the request."""

    def live_objects(self) -> tuple[Any, Any] | None:
        """Returns the SDK's client and the provider, for extension steps. None if they are in another process."""
        return None


def _server_side() -> ScenarioError:
    return ScenarioError("A step needs a client-side provider.", "Tag its scenario @client-side.")
