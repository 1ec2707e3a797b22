"""Restarts a driver that was lost, and decides which provider, if any, is to blame for the loss."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar

from tck.core.adoption import Timeouts
from tck.core.errors import Hang, NoWitness, ProviderFault, SetupError
from tck.core.flags import FlagSet
from tck.core.observations import Call, Context
from tck.core.symptoms import Symptom
from tck.providers.driver import protocol
from tck.providers.driver.children import ChildProcesses
from tck.providers.driver.launch import Launch
from tck.providers.driver.process import DriverLost, DriverProcess
from tck.providers.harness import LateCrash

T = TypeVar("T")
# A short `Timeouts.ready` is meant for the provider, so a runtime gets at least this long to start.
_LEAST_START_SECONDS = 10
# Starting Chromium and bundling take about three times as long as starting a JVM.
_BROWSERS_START = 3
_FOLDERS = re.compile(r"""(?<![^\s"'(\[])(?:file://)?/(?:[^\s/"'()]+/)+""")


class Link:
    """The connection to a driver, across restarts. A new driver gets the flags and the outage that the last one had."""

    def __init__(self, launch: Launch, base_context: Context | None, timeouts: Timeouts, scale: float) -> None:
        self.launch = launch
        self.start_limit = max(timeouts.ready, _LEAST_START_SECONDS * scale)
        # Why the current provider can no longer be reached.
        self.fault: ProviderFault | None = None
        if launch.isolates:
            self.start_limit *= _BROWSERS_START
        self._timeouts = timeouts
        self.hello: dict[str, Any] = {"version": protocol.PROTOCOL_VERSION, "timeouts": asdict(timeouts)}
        self._handshake: protocol.Handshake | None = None
        self._process: DriverProcess | None = None
        self._last_to_build: DriverProcess | None = None
        self._backend_state: dict[str, Mapping[str, Any]] = {}
        self._holds_provider = self._ever_built = False
        self._late_crashes: list[LateCrash] = []
        # The current provider's child processes, if they are looked for on this side.
        self.children: ChildProcesses | None = None
        self.greet_with(base_context)

    @property
    def handshake(self) -> protocol.Handshake:
        if self._handshake is None:
            self.connect()
        assert self._handshake
        return self._handshake

    @property
    def control_limit(self) -> float:
        """More than the worst case of `seed`, `stop` or `start`: a call, a restart with its state, and a retry."""
        return 6 * self.start_limit

    def connect(self) -> DriverProcess:
        if self._process is None or not self._process.is_running:
            self.close()
            process = self._process = DriverProcess(self.launch)
            try:
                self._handshake = self._ask_without_provider(
                    process, "hello", self.hello, protocol.read_handshake, self.start_limit
                )
                for op, arguments in self._backend_state.items():
                    self._ask_without_provider(process, op, arguments, protocol.read_nothing, self._timeouts.ready)
            except SetupError:
                self.close()
                raise
        return self._process

    def close(self) -> None:
        """Ends the driver. The next request starts a new one."""
        self._notice_a_loss()
        process, self._process = self._process, None
        if process:
            process.close()

    def has_built_for_another(self, scenario: str) -> bool:
        return bool(self._process and set(self._process.scenarios) - {scenario})

    def late_crashes(self) -> list[LateCrash]:
        self._notice_a_loss()
        crashes, self._late_crashes = self._late_crashes, []
        return crashes

    def startup_seconds(self, began: float, ended: float) -> float:
        """Asks the driver for how long its runtime was starting up between these monotonic times."""
        if self._process and not self._process.is_loss_known and "startUp" in self.handshake.features:
            arguments = {"from": time.monotonic() - began, "to": time.monotonic() - ended}
            with contextlib.suppress(ProviderFault):  # The next request reports a lost driver.
                return self.ask("startUp", arguments, protocol.read_seconds, self._timeouts.call, "A request")
        return 0

    def build(self, arguments: Mapping[str, Any], scenario: str = "", *, with_children: bool = False) -> Call:
        self.forget_provider()
        process, seconds, what = self.connect(), self._timeouts.call, "The provider's constructor"
        if process is not self._last_to_build and self.handshake.runtime.language == "java":
            seconds = max(seconds, self.start_limit)  # A JVM loads the provider's classes only now.
        elif self.launch.isolates:
            seconds = max(seconds, self.start_limit)  # It may have to load its page again.
        self._last_to_build = process
        self.children = ChildProcesses(process.pid) if with_children else None
        process.scenarios.append(scenario)
        try:
            call = process.ask("build", arguments, lambda result: protocol.read_call("build", result), seconds, what)
        except NoWitness:
            process.scenarios.pop()  # The request was not sent, and a driver numbers its providers.
            raise
        except DriverLost as loss:
            # Until it has built one provider, nothing shows that the driver itself works.
            raise (
                self._fault_of(process, loss, what, seconds)
                if self._ever_built
                else self._as_setup_error(loss, "build", seconds)
            ) from None
        self._holds_provider, self._ever_built = not call.raised, True
        return call

    def ask(self, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], seconds: float, what: str) -> T:
        """Sends a request about the current provider. If the driver is lost, it raises a ProviderFault."""
        if self.fault:
            raise self.fault
        try:
            if process := self._process:
                return process.ask(op, arguments, read, seconds, what)
        except DriverLost as loss:
            if self._process:  # Otherwise we closed it, as at Ctrl-C.
                self.fault = self._fault_of(self._process, loss, what, seconds)
                raise self.fault from None
        raise SetupError(f"{self.launch.name} was closed while it held a provider.")

    def raise_new_race(self) -> None:
        """Raises ProviderFault if the race detector has reported a race of the provider's since the last call."""
        if self.launch.races and self._last_to_build:
            self.launch.races.raise_new_race(self._last_to_build.pid)

    def greet_with(self, context: Context | None) -> None:
        """Sets the context that providers are initialised with. A driver learns it only at its start."""
        hello = {name: member for name, member in self.hello.items() if name != "context"}
        if (hello := hello | ({"context": context.to_json()} if context else {})) != self.hello:
            self.hello = hello
            self.close()

    def forget_provider(self) -> None:
        self._holds_provider, self.fault, self.children = False, None, None

    def seed(self, flags: FlagSet) -> None:
        arguments = protocol.flags_to_json(flags)
        self._control("seed", arguments)
        self._backend_state["seed"] = arguments

    def stop(self) -> None:
        self._control("stop", {})
        self._backend_state["stop"] = {}

    def start(self) -> None:
        self._control("start", {})
        self._backend_state.pop("stop", None)

    def _control(self, op: str, arguments: Mapping[str, Any]) -> None:
        """Calls a backend function in the driver. If the driver is lost, it retries with a new one.

        The provider is blamed for the loss only if that retry succeeds.
        """
        seconds, what = self._timeouts.ready, f"The backend's {op}"
        if (process := self._process) and self._ever_built and not process.is_loss_known:
            try:
                with self.children.disowning() if self.children else contextlib.nullcontext():
                    return process.ask(op, arguments, protocol.read_nothing, seconds, what)
            except DriverLost as loss:
                if not self._holds_provider:
                    self._note_late_crash(process, loss)
                elif not self.fault:
                    reaction = f"The provider's reaction to the backend's {op}"
                    self.fault = self._fault_of(process, loss, reaction, seconds)
            except ProviderFault as fault:
                raise SetupError(f"{fault}.") from None
        return self._ask_without_provider(self.connect(), op, arguments, protocol.read_nothing, seconds)

    def _ask_without_provider(
        self, process: DriverProcess, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], limit: float
    ) -> T:
        """Sends a request that involves no provider, so that any failure is a SetupError."""
        try:
            return process.ask(op, arguments, read, limit, f'"{op}" in {self.launch.name}')
        except DriverLost as loss:
            raise self._as_setup_error(loss, op, limit) from None
        except ProviderFault as fault:
            raise SetupError(f"{fault}.") from None

    def _fault_of(self, process: DriverProcess, loss: DriverLost, what: str, seconds: float) -> ProviderFault:
        """Returns the running scenario's fault.

        If an earlier provider crashed, it records a late crash for that one.
        """
        if (owner := _owner(process, loss)) != process.scenarios[-1]:
            self._note_late_crash(process, loss)
            return ProviderFault(f"{what} did not return: the provider of {owner} crashed.", Symptom.INTERRUPTED)
        ended = ProviderFault(f"{what} did not return: the driver {loss.how}", Symptom.PROCESS_ENDS)
        fault = Hang(what, seconds) if loss.silent else ended
        fault.args = (f"{fault}{_stderr_note(loss)}",)
        return fault

    def _notice_a_loss(self) -> None:
        """Records a late crash if the driver has exited between two requests."""
        if (process := self._process) and not (process.is_loss_known or process.is_running):
            self._note_late_crash(process, process.loss())

    def _note_late_crash(self, process: DriverProcess, loss: DriverLost) -> None:
        if process.scenarios:
            message = f"The driver {loss.how}.{_stderr_note(loss)}"
            self._late_crashes.append(LateCrash(_owner(process, loss), message))

    def _as_setup_error(self, loss: DriverLost, op: str, seconds: float) -> SetupError:
        if loss.silent:
            hint = "Each reply is one line on stdout, flushed at once. If it is only slow, raise TCK_TIMEOUT_SCALE."
            return SetupError(f'{self.launch.name} did not answer "{op}" within {seconds:g} s.', hint, loss.stderr)
        return SetupError(f'{self.launch.name} {loss.how} before it answered "{op}".', detail=loss.stderr)


def _owner(process: DriverProcess, loss: DriverLost) -> str:
    """Returns the scenario of the provider that the driver named as crashed, or else the latest scenario."""
    is_named = loss.provider is not None and 0 < loss.provider <= len(process.scenarios)
    return process.scenarios[loss.provider - 1 if loss.provider and is_named else -1]


def _stderr_note(loss: DriverLost) -> str:
    """Returns the end of the driver's stderr without folder names, since a report may be published."""
    return f"\nThe driver's stderr ended with:\n{_FOLDERS.sub('', loss.stderr)}" if loss.stderr else ""
