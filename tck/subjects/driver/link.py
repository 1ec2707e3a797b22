"""A driver across its restarts, and whose fault it is when one is lost."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar

from tck.core.adoption import Timeouts
from tck.core.errors import Hang, ProviderFault, SetupError
from tck.core.flags import FlagSet
from tck.core.observations import Call, Context
from tck.subjects.driver import results
from tck.subjects.driver.conversation import Conversation
from tck.subjects.driver.process import DriverLost, Launch
from tck.subjects.driver.wire import PROTOCOL_VERSION, flags_to_json

T = TypeVar("T")

# An adopter who shortens `ready` means the provider, not the start of a runtime.
_LEAST_START_SECONDS = 10
_FOLDERS = re.compile(r"""(?<![^\s"'(\[])(?:file://)?/(?:[^\s/"'()]+/)+""")


class Link:
    """It starts a driver when one is needed, and brings a fresh one's backend to the state of the last."""

    def __init__(self, launch: Launch, base_context: Context | None, timeouts: Timeouts, scale: float) -> None:
        self.launch = launch
        self.start_limit = max(timeouts.ready, _LEAST_START_SECONDS * scale)
        # Why the provider that is held can no longer be reached.
        self.fault: ProviderFault | None = None
        self._timeouts = timeouts
        self.hello: dict[str, Any] = {"version": PROTOCOL_VERSION, "timeouts": asdict(timeouts)}
        if base_context is not None:
            self.hello["context"] = base_context.to_json()
        self._greeting: results.Greeting | None = None
        self._conversation: Conversation | None = None
        self._backend_state: dict[str, Mapping[str, Any]] = {}
        self._holds_provider = self._ever_built = False

    @property
    def greeting(self) -> results.Greeting:
        if self._greeting is None:
            self.connect()
        assert self._greeting
        return self._greeting

    @property
    def control_limit(self) -> float:
        """More than `seed`, `stop` or `start` can take: a try, a fresh driver, its state, and a second try."""
        return 6 * self.start_limit

    def connect(self) -> Conversation:
        if self._conversation is None or not self._conversation.process.is_running:
            self.close()
            conversation = self._conversation = Conversation(self.launch)
            try:
                self._greeting = self._set_up(conversation, "hello", self.hello, results.greeting, self.start_limit)
                for op, arguments in self._backend_state.items():
                    self._set_up(conversation, op, arguments, results.nothing, self._timeouts.ready)
            except SetupError:
                self.close()
                raise
        return self._conversation

    def close(self) -> None:
        """The next request would start a fresh driver."""
        conversation, self._conversation = self._conversation, None
        if conversation:
            conversation.close()

    def build(self, arguments: Mapping[str, Any]) -> Call:
        self.forget_provider()
        conversation, seconds, what = self.connect(), self._timeouts.call, "The provider's constructor"
        try:
            call = conversation.ask("build", arguments, lambda result: results.call("build", result), seconds, what)
        except DriverLost as loss:
            # Until it has built one provider, nothing shows that the driver itself works.
            raise _blame(loss, what, seconds) if self._ever_built else self._unusable(loss, "build", seconds) from None
        self._holds_provider, self._ever_built = not call.raised, True
        return call

    def ask(self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], seconds: float, what: str) -> T:
        """A request about the provider that is held."""
        if self.fault:
            raise self.fault
        try:
            if conversation := self._conversation:
                return conversation.ask(op, arguments, read, seconds, what)
        except DriverLost as loss:
            if self._conversation:  # Or else we ended it ourselves, as at Ctrl-C.
                self.fault = _blame(loss, what, seconds)
                raise self.fault from None
        raise SetupError(f"{self.launch.name} was closed while it held a provider.")

    def forget_provider(self) -> None:
        self._holds_provider, self.fault = False, None

    def seed(self, flags: FlagSet) -> None:
        arguments = flags_to_json(flags)
        self._control("seed", arguments)
        self._backend_state["seed"] = arguments

    def stop(self) -> None:
        self._control("stop", {})
        self._backend_state["stop"] = {}

    def start(self) -> None:
        self._control("start", {})
        self._backend_state.pop("stop", None)

    def _control(self, op: str, arguments: Mapping[str, Any]) -> None:
        """A provider can end the driver at any time. It is blamed only if the same request works without it."""
        seconds, what = self._timeouts.ready, f"The backend's {op}"
        if self._conversation and self._ever_built:
            try:
                return self._conversation.ask(op, arguments, results.nothing, seconds, what)
            except DriverLost as loss:
                if self._holds_provider and not self.fault:
                    self.fault = _blame(loss, f"The provider's reaction to the backend's {op}", seconds)
            except ProviderFault as fault:
                raise SetupError(f"{fault}.") from None
        return self._set_up(self.connect(), op, arguments, results.nothing, seconds)

    def _set_up(
        self, conversation: Conversation, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], limit: float
    ) -> T:
        """A request in which no provider has a part."""
        try:
            return conversation.ask(op, arguments, read, limit, f'"{op}" in {self.launch.name}')
        except DriverLost as loss:
            raise self._unusable(loss, op, limit) from None
        except ProviderFault as fault:
            raise SetupError(f"{fault}.") from None

    def _unusable(self, loss: DriverLost, op: str, seconds: float) -> SetupError:
        if loss.silent:
            hint = "Each reply is one line on stdout, flushed at once. If it is only slow, raise TCK_TIMEOUT_SCALE."
            return SetupError(f'{self.launch.name} did not answer "{op}" within {seconds:g} s.', hint, loss.stderr)
        return SetupError(f'{self.launch.name} {loss.how} before it answered "{op}".', detail=loss.stderr)


def _blame(loss: DriverLost, what: str, seconds: float) -> ProviderFault:
    fault = Hang(what, seconds) if loss.silent else ProviderFault(f"{what} did not return: the driver {loss.how}")
    if loss.stderr:
        # A report may be published, so it names files and not folders.
        fault.args = (f"{fault}\nThe driver's stderr ended with:\n{_FOLDERS.sub('', loss.stderr)}",)
    return fault
