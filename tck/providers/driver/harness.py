"""The harness for a provider behind a driver: the driver's restarts, and whose fault it is when one is lost."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tck.backends.backend import Backend, InProcess, implements
from tck.core.adoption import Adoption, Driver, Endpoint, Timeouts
from tck.core.errors import AdoptionError, Hang, ProviderFault, SetupError
from tck.core.flags import FlagSet
from tck.core.observations import Call, Context, Evaluation, Event, Request
from tck.core.symptoms import Symptom
from tck.core.targets import names_a_file
from tck.files.temporary import command_folder
from tck.providers.driver import protocol
from tck.providers.driver.building import Builder
from tck.providers.driver.go import go_command
from tck.providers.driver.java import java_command
from tck.providers.driver.process import Conversation, DriverLost, Launch
from tck.providers.harness import Harness, LateCrash, Package, Runtime, Tracking

T = TypeVar("T")
Contextual = TypeVar("Contextual", Request, Tracking)
# An adopter who shortens `ready` means the provider, not the start of a runtime.
_LEAST_START_SECONDS = 10
# A browser's start takes this many times as long as a runtime's.
_BROWSERS_START = 3
_FOLDERS = re.compile(r"""(?<![^\s"'(\[])(?:file://)?/(?:[^\s/"'()]+/)+""")
_BATCH_SIZE = 1000
_NODE_DRIVER = Path(__file__).parents[1] / "node" / "main.mjs"
_BROWSER_DRIVER = Path(__file__).parents[1] / "browser" / "main.mjs"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_PYTHON_DRIVER = Path(__file__).parents[1] / "python" / "main.py"
# They are meant for our interpreter, and would bring its packages into the other.
_PYTHON_VARIABLES = ("PYTHONPATH", "PYTHONHOME")
_HINTS = {
    "node": "Install Node.js 18 or later, or name it with Driver.node(…, executable=).",
    "browser": "Install Node.js 20 or later, or name it with Driver.browser(…, executable=).",
    "python": "Name an interpreter or a virtual environment. A relative path starts at the adoption's file.",
    "go": "Install Go 1.24 or later, or name it with Driver.go(…, executable=).",
    "java": "Install a JDK, 11 or later, or name its java with JAVA_HOME or Driver.java(…, executable=).",
    "custom": "A relative path starts at the adoption's file, and a bare name is looked up on PATH.",
}


class Link:
    """The connection to a driver, across restarts. A fresh driver's backend is brought to the state of the last."""

    def __init__(self, launch: Launch, base_context: Context | None, timeouts: Timeouts, scale: float) -> None:
        self.launch = launch
        self.start_limit = max(timeouts.ready, _LEAST_START_SECONDS * scale)
        # Why the provider that is held can no longer be reached.
        self.fault: ProviderFault | None = None
        if launch.isolates:
            self.start_limit *= _BROWSERS_START
        self._timeouts = timeouts
        self.hello: dict[str, Any] = {"version": protocol.PROTOCOL_VERSION, "timeouts": asdict(timeouts)}
        if base_context is not None:
            self.hello["context"] = base_context.to_json()
        self._handshake: protocol.Handshake | None = None
        self._conversation: Conversation | None = None
        self._last_to_build: Conversation | None = None
        self._backend_state: dict[str, Mapping[str, Any]] = {}
        self._holds_provider = self._ever_built = False
        self._late_crashes: list[LateCrash] = []

    @property
    def handshake(self) -> protocol.Handshake:
        if self._handshake is None:
            self.connect()
        assert self._handshake
        return self._handshake

    @property
    def control_limit(self) -> float:
        """More than `seed`, `stop` or `start` can take: a try, a fresh driver, its state, and a second try."""
        return 6 * self.start_limit

    def connect(self) -> Conversation:
        if self._conversation is None or not self._conversation.process.is_running:
            self.close()
            conversation = self._conversation = Conversation(self.launch)
            try:
                self._handshake = self._ask_without_provider(
                    conversation, "hello", self.hello, protocol.read_handshake, self.start_limit
                )
                for op, arguments in self._backend_state.items():
                    self._ask_without_provider(conversation, op, arguments, protocol.read_nothing, self._timeouts.ready)
            except SetupError:
                self.close()
                raise
        return self._conversation

    def close(self) -> None:
        """The next request would start a fresh driver."""
        self._notice_a_loss()
        conversation, self._conversation = self._conversation, None
        if conversation:
            conversation.close()

    def late_crashes(self) -> list[LateCrash]:
        self._notice_a_loss()
        crashes, self._late_crashes = self._late_crashes, []
        return crashes

    def build(self, arguments: Mapping[str, Any], scenario: str = "") -> Call:
        self.forget_provider()
        conversation, seconds, what = self.connect(), self._timeouts.call, "The provider's constructor"
        if conversation is not self._last_to_build and self.handshake.runtime.language == "java":
            seconds = max(seconds, self.start_limit)  # A JVM loads the provider's classes only now.
        elif self.launch.isolates:
            seconds = max(seconds, self.start_limit)  # It may have to load its page again.
        self._last_to_build = conversation
        conversation.scenarios.append(scenario)
        try:
            call = conversation.ask(
                "build", arguments, lambda result: protocol.read_call("build", result), seconds, what
            )
        except DriverLost as loss:
            # Until it has built one provider, nothing shows that the driver itself works.
            raise (
                self._fault_of(conversation, loss, what, seconds)
                if self._ever_built
                else self._as_setup_error(loss, "build", seconds)
            ) from None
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
                self.fault = self._fault_of(self._conversation, loss, what, seconds)
                raise self.fault from None
        raise SetupError(f"{self.launch.name} was closed while it held a provider.")

    def forget_provider(self) -> None:
        self._holds_provider, self.fault = False, None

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
        """A request to the backend. If the driver is lost, the provider is blamed only if a fresh one can answer."""
        seconds, what = self._timeouts.ready, f"The backend's {op}"
        if (conversation := self._conversation) and self._ever_built and not conversation.is_loss_known:
            try:
                return conversation.ask(op, arguments, protocol.read_nothing, seconds, what)
            except DriverLost as loss:
                if not self._holds_provider:
                    self._note_late_crash(conversation, loss)
                elif not self.fault:
                    reaction = f"The provider's reaction to the backend's {op}"
                    self.fault = self._fault_of(conversation, loss, reaction, seconds)
            except ProviderFault as fault:
                raise SetupError(f"{fault}.") from None
        return self._ask_without_provider(self.connect(), op, arguments, protocol.read_nothing, seconds)

    def _ask_without_provider(
        self, conversation: Conversation, op: str, arguments: Mapping[str, Any], read: Callable[[Any], T], limit: float
    ) -> T:
        """A request in which no provider has a part."""
        try:
            return conversation.ask(op, arguments, read, limit, f'"{op}" in {self.launch.name}')
        except DriverLost as loss:
            raise self._as_setup_error(loss, op, limit) from None
        except ProviderFault as fault:
            raise SetupError(f"{fault}.") from None

    def _fault_of(self, conversation: Conversation, loss: DriverLost, what: str, seconds: float) -> ProviderFault:
        """The fault for the scenario that is running. If an earlier scenario's provider crashed, that one is blamed."""
        if (owner := _owner(conversation, loss)) != conversation.scenarios[-1]:
            self._note_late_crash(conversation, loss)
            return ProviderFault(f"{what} did not return: the provider of {owner} crashed.", Symptom.INTERRUPTED)
        ended = ProviderFault(f"{what} did not return: the driver {loss.how}", Symptom.PROCESS_ENDS)
        fault = Hang(what, seconds) if loss.silent else ended
        fault.args = (f"{fault}{_last_words(loss)}",)
        return fault

    def _notice_a_loss(self) -> None:
        """A driver may end between two requests."""
        if (conversation := self._conversation) and not (conversation.is_loss_known or conversation.process.is_running):
            conversation.is_loss_known = True
            self._note_late_crash(conversation, conversation.process.loss())

    def _note_late_crash(self, conversation: Conversation, loss: DriverLost) -> None:
        if conversation.scenarios:
            message = f"The driver {loss.how}.{_last_words(loss)}"
            self._late_crashes.append(LateCrash(_owner(conversation, loss), message))

    def _as_setup_error(self, loss: DriverLost, op: str, seconds: float) -> SetupError:
        if loss.silent:
            hint = "Each reply is one line on stdout, flushed at once. If it is only slow, raise TCK_TIMEOUT_SCALE."
            return SetupError(f'{self.launch.name} did not answer "{op}" within {seconds:g} s.', hint, loss.stderr)
        return SetupError(f'{self.launch.name} {loss.how} before it answered "{op}".', detail=loss.stderr)


def _owner(conversation: Conversation, loss: DriverLost) -> str:
    """The scenario whose provider the driver named as the one that crashed, or else the latest."""
    is_named = loss.provider is not None and 0 < loss.provider <= len(conversation.scenarios)
    return conversation.scenarios[loss.provider - 1 if loss.provider and is_named else -1]


def _last_words(loss: DriverLost) -> str:
    """A report may be published, so it names files and not folders."""
    return f"\nThe driver's stderr ended with:\n{_FOLDERS.sub('', loss.stderr)}" if loss.stderr else ""


class DriverHarness(Harness):
    """Holds a provider behind a driver. `unavailable_link` leads to the driver of `unavailable_provider`, if any."""

    def __init__(
        self, link: Link, unavailable_link: Link | None, base_context: Context | None, timeouts: Timeouts
    ) -> None:
        self.link = self._current = link
        self.can_debug = link.launch.can_debug
        self._unavailable_link, self._base, self._timeouts = unavailable_link, base_context, timeouts
        self._is_built = self._needs_shutdown = self._loss_is_reported = False
        self._aside = link, False, False
        self._next_build: dict[str, Any] = {}

    def runtime(self) -> Runtime:
        return self.link.handshake.runtime

    @property
    def has_unavailable_factory(self) -> bool:
        return self._unavailable_link is not None or "unavailable" in self.link.handshake.exports

    def build(self, endpoint: Endpoint, *, unavailable: bool = False) -> Call:
        self._is_built = self._needs_shutdown = self._loss_is_reported = False
        current = self._current = self._unavailable_link if unavailable and self._unavailable_link else self.link
        unavailable = unavailable and "unavailable" in current.handshake.exports
        more, self._next_build = self._next_build, {}
        call = current.build(
            {"endpoint": protocol.endpoint_to_json(endpoint), "unavailable": unavailable, **more}, self.scenario
        )
        self._is_built = self._needs_shutdown = not call.raised
        return call

    def register(self) -> Call:
        read = partial(protocol.read_call, "initialize")
        return self._ask("register", {}, read, "The provider's initialisation", self._timeouts.ready)

    def evaluate(self, requests: Sequence[Request], *, together: bool = False) -> list[Evaluation]:
        size = max(len(requests), 1) if together else _BATCH_SIZE
        evaluations: list[Evaluation] = []
        for first in range(0, len(requests), size):
            batch = requests[first : first + size]
            arguments = {
                "requests": [self._with_base_context(request).to_json() for request in batch],
                "together": together,
            }
            evaluations += self._ask("evaluate", arguments, partial(protocol.read_answers, batch), "An evaluation")
        return evaluations

    def events(self, start: int, wait: float = 0) -> list[Event]:
        if self._loss_is_reported and not wait:
            return []  # The scenario has failed already, and is only gathering what was left.
        arguments, read = {"start": start, "wait": wait}, partial(protocol.read_events, start)
        return self._ask("events", arguments, read, "A wait for events", wait + self._timeouts.call)

    def watch(self, request: Request) -> list[Evaluation]:
        arguments = {"request": self._with_base_context(request).to_json()}
        return self._ask("watch", arguments, partial(protocol.read_watched, request), "A look at the handler's answers")

    def status(self) -> str:
        return self._ask("status", {}, protocol.read_status, "A look at the provider's status")

    def initialize(self) -> Call:
        self._needs_shutdown = True
        return self._call("initialize", {}, "The provider's initialisation", self._timeouts.ready)

    def shutdown(self) -> Call:
        self._needs_shutdown = False
        return self._call("shutdown", {}, "The provider's shutdown")

    # These two are also asked outside any step, where a fault is ignored. So a loss here is not yet reported.
    def metadata(self) -> Call:
        read = partial(protocol.read_call, "metadata")
        return self._current.ask("metadata", {}, read, self._timeouts.call, "The provider's metadata")

    def package(self) -> Package:
        limit = self.link.start_limit
        return self._current.ask("version", {"withPurl": True}, protocol.read_version, limit, "A look for the version")

    def hooks(self, request: Request) -> Call:
        return self._call("hooks", {"request": self._with_base_context(request).to_json()}, "A hook")

    def track(self, tracking: Tracking) -> Call:
        return self._call("track", protocol.tracking_to_json(self._with_base_context(tracking)), "The provider's track")

    def leaks(self, wait: float) -> Call:
        return self._call("leaks", {"wait": wait}, "A look for what is still running", wait + self._timeouts.call)

    def blockers(self, wait: float) -> Call:
        self._require("blockers", "@clean-exit")
        return self._call("blockers", {"wait": wait}, "A look for what is still running", wait + self._timeouts.call)

    def end_event_loop(self) -> None:
        if "endLoop" in self._current.handshake.requests:
            self._ask("endLoop", {}, protocol.read_nothing, "One of its tasks")

    def swap(self) -> None:
        self._require("swap", "@multiple-providers")
        held = self._current, self._is_built, self._needs_shutdown
        (self._current, self._is_built, self._needs_shutdown), self._aside = self._aside, held
        if self._loss_is_reported:
            self.close()  # The other provider goes with its driver.
        else:
            self._ask("swap", {}, protocol.read_nothing, "The provider", link=self.link)

    def release(self) -> Call | None:
        if not self._is_built:
            return None
        try:
            return self.shutdown() if self._needs_shutdown and not self._loss_is_reported else None
        finally:
            self._release_in_driver()

    def debug(self, explanation: str, frames: Sequence[str], request: Request | None) -> None:
        asked = self._with_base_context(request).to_json() if request else None
        arguments = {"explanation": explanation, "frames": list(frames), "request": asked}
        self._ask("debug", arguments, protocol.read_nothing, "The debugger's call")

    def late_crashes(self) -> list[LateCrash]:
        return [crash for link in (self.link, self._unavailable_link) if link for crash in link.late_crashes()]

    def startup_seconds(self, began: float, ended: float) -> float:
        if "startUp" in self._current.handshake.requests and not self._current.fault:
            arguments = {"from": time.monotonic() - began, "to": time.monotonic() - ended}
            with contextlib.suppress(ProviderFault):  # The next request reports a lost driver.
                return self._current.ask("startUp", arguments, protocol.read_seconds, self._timeouts.call, "A request")
        return 0

    def isolate(self) -> None:
        if not self.link.launch.isolates:
            self.close()

    def close(self) -> None:
        for link in filter(None, (self.link, self._unavailable_link)):
            link.close()

    def _require(self, op: str, tag: str) -> None:
        if op not in self.link.handshake.requests:
            raise SetupError(f'A step needs the request "{op}", which the driver lacks.', f"Tag its scenario {tag}.")

    def _release_in_driver(self) -> None:
        try:
            if not self._loss_is_reported:
                self._ask("release", {}, protocol.read_nothing, "The provider's release")
        finally:
            self._is_built = False
            self._current.forget_provider()

    def _with_base_context(self, asked: Contextual) -> Contextual:
        if self._base is None:
            return asked
        return replace(asked, context=asked.context.over(self._base) if asked.context else self._base)

    def _call(self, op: str, arguments: Mapping[str, Any], what: str, seconds: float | None = None) -> Call:
        return self._ask(op, arguments, partial(protocol.read_call, op), what, seconds)

    def _ask(
        self,
        op: str,
        arguments: Mapping[str, Any],
        read: Callable[[Any], T],
        what: str,
        seconds: float | None = None,
        link: Link | None = None,
    ) -> T:
        link = link or self._current
        try:
            return link.ask(op, arguments, read, seconds or self._timeouts.call, what)
        except ProviderFault:
            self._loss_is_reported = link.fault is not None
            raise


def driver_harness(
    adoption: Adoption, base: Context | None, timeouts: Timeouts, scale: float, redact: Callable[[str], str]
) -> DriverHarness:
    provider, unavailable = adoption.provider, adoption.unavailable_provider
    if not isinstance(provider, Driver) or not isinstance(unavailable, (Driver, type(None))):
        hint = "A driver's module can also export a factory that is named `unavailable`."
        raise AdoptionError("provider= and unavailable_provider= must both be a Driver, or neither.", hint)

    def link(driver: Driver) -> Link:
        return Link(_launch(driver, adoption.folder, redact, scale), base, timeouts, scale)

    return DriverHarness(link(provider), link(unavailable) if unavailable else None, base, timeouts)


def exported_backend(backend: Backend, link: Link) -> Backend | None:
    """What takes the place of a bare `InProcess()`, if the driver's module exports any of its functions."""
    names = ("seed", "stop", "start")
    exports = link.handshake.exports.intersection(names)
    if type(backend) is not InProcess or any(implements(backend, name) for name in names) or not exports:
        return None
    if ("stop" in exports) != ("start" in exports):
        raise AdoptionError(f"{link.launch.name} must export both stop and start, or neither.")
    functions = {name: getattr(link, name) for name in exports}
    return InProcess(**functions, description=backend.description, missing_flags=backend.missing_flags)


def _launch(driver: Driver, folder: Path, redact: Callable[[str], str], scale: float) -> Launch:
    cwd = folder / (driver.cwd or "")
    if not cwd.is_dir():
        raise AdoptionError(f"The driver's cwd= is {cwd}, which is no folder.")
    dropped = _PYTHON_VARIABLES if driver._tck_kind == "python" else ()
    env = {name: text for name, text in os.environ.items() if name not in dropped} | driver.env
    search_path = env.get("PATH")
    if driver._tck_kind == "java" and env.get("JAVA_HOME"):  # Maven compiles for that one.
        search_path = os.pathsep.join(filter(None, [str(Path(env["JAVA_HOME"], "bin")), search_path]))
    argv = [_program(driver, folder, search_path), *driver.argv[1:]]
    # Further arguments may hold credentials.
    name = f"The driver for {driver._tck_source}" if driver._tck_source else f"The driver {driver.argv[0]}"
    builder = Builder(name, env, redact, scale)
    if driver._tck_kind == "node":
        argv += [str(_NODE_DRIVER), _file(folder, driver._tck_source)]
    elif driver._tck_kind == "browser":
        argv += [str(_BROWSER_DRIVER), _browser(driver, folder, env), _file(folder, driver._tck_source)]
        env["TMPDIR"] = str(command_folder())  # Chromium and Playwright leave folders there when they are killed.
    elif driver._tck_kind == "python":
        source, _, function = driver._tck_source.rpartition(":")
        argv += [str(_PYTHON_DRIVER), f"{_file(folder, source) if names_a_file(source) else source}:{function}"]
    elif driver._tck_kind == "go":
        # From Go 1.26 on, a panic then names the provider that started the goroutine.
        env = env | {"GODEBUG": ",".join(filter(None, [env.get("GODEBUG"), "tracebacklabels=1"]))}
        argv = go_command(builder, argv[0], folder / driver._tck_source)
    elif driver._tck_kind == "java":
        argv = java_command(builder, argv[0], [folder / entry for entry in driver._tck_project], driver._tck_source)
    return Launch(
        name,
        argv,
        env,
        cwd,
        redact,
        has_own_pipes=driver._tck_kind in ("go", "java") and os.name == "posix",
        can_debug=driver._tck_kind == "python",
        isolates=driver._tck_kind == "browser",
    )


def _browser(driver: Driver, folder: Path, env: Mapping[str, str]) -> str:
    named = driver._tck_browser or env.get("TCK_BROWSER")
    for name in [named] if named else _BROWSERS:
        if found := shutil.which(name if Path(name).name == name else folder / name, path=env.get("PATH")):
            return str(Path(found).absolute())
    problem = f"there is no browser {named}" if named else "neither Chromium nor Chrome is on PATH"
    hint = "Install one, or name it with Driver.browser(…, browser=) or TCK_BROWSER. None is ever downloaded."
    raise AdoptionError(f"The driver cannot be started: {problem}.", hint)


def _program(driver: Driver, folder: Path, search_path: str | None) -> str:
    """Links are not followed: a virtual environment's interpreter is one."""
    given = driver.argv[0]
    path = folder / os.path.expanduser(given)  # noqa: PTH111 (pathlib's raises for an unknown user)
    if driver._tck_kind == "python" and (path / "pyvenv.cfg").is_file():
        return str(path / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    is_bare = Path(given).name == given
    if is_bare and (found := shutil.which(given, path=search_path)):
        return str(Path(found).absolute())
    if not path.is_file():
        problem = f"{given} is not on PATH" if is_bare else f"there is no program {path}"
        raise AdoptionError(f"The driver cannot be started: {problem}.", _HINTS[driver._tck_kind])
    return str(path)


def _file(folder: Path, name: str) -> str:
    if not (path := folder / name).is_file():
        raise AdoptionError(
            f"The driver's module {path} is not a file.", "A relative path starts at the adoption's file."
        )
    return str(path)
