"""Defines Stack, which connects an adoption's provider to a harness and its backend to a control."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tck.backends.backend import Backend
from tck.backends.control import Control
from tck.backends.network import bypass_proxies
from tck.core.adoption import Adoption, Driver, Timeouts
from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY, inexpressible_in
from tck.core.errors import AdoptionError, ProviderFault, SetupError
from tck.files.temporary import command_folder
from tck.providers import surroundings
from tck.providers.driver.client_side import ClientSideDriverHarness
from tck.providers.driver.harness import DriverHarness, driver_harness, exported_backend
from tck.providers.harness import Harness
from tck.providers.python.evaluator import from_sdk
from tck.providers.python.factory import checked_factory
from tck.providers.python.harness import PythonHarness
from tck.worker.host import Host
from tck.worker.scale import timeout_scale
from tck.worker.session import Identity, Session

AnySession = TypeVar("AnySession", bound=Session)


class Stack:
    """An adoption that is ready to run. Only `opened()` starts the backend, and it is closed however the worker ends.

    A driver starts at once, since planning needs its handshake. Unless it is `surrounded`, the provider runs with the
    machine's own time zone and locale.
    """

    def __init__(self, host: Host, adoption: Adoption, *, surrounded: bool = True) -> None:
        self.adoption = adoption
        # What `opened()` gives this process. A driver has surroundings of its own.
        self._own_surroundings: frozenset[str] = frozenset()
        self.scale = timeout_scale()
        self.timeouts = adoption.timeouts.scaled(self.scale)
        self.base_context = from_sdk(adoption.context)
        self.identity = Identity(version=adoption.version)
        self.watchdog = host.watchdog
        # What the provider did wrong while it was used to check the backend. It fails the next scenario.
        self.unreported_faults: list[ProviderFault] = []
        self._host = host
        self._scratch: Path | None = None
        self._scratch_numbers = itertools.count()
        self._closing = threading.Lock()
        self._is_open = False
        try:
            backend = _checked_backend(adoption.backend)
            bypass_proxies(backend.host)  # Before a driver starts, which inherits the variables.
            if isinstance(adoption.provider, Driver) or isinstance(adoption.unavailable_provider, Driver):
                self.harness, self.control = self._behind_a_driver(backend, surrounded)
            else:
                self.harness, self.control = self._in_process(), self._control(backend, self.timeouts)
                if surrounded:
                    self._own_surroundings = surroundings.wanted_in(os.environ) - {surroundings.RACE_DETECTOR}
        except SetupError as error:
            kind = AdoptionError if isinstance(error, AdoptionError) else SetupError
            raise kind(f"{adoption.name}: {error.message}", error.hint, error.detail) from None
        host.on_exit(lambda: self._close(at_once=True))

    @property
    def inexpressible(self) -> dict[str, str]:
        runtime = self.harness.runtime()
        by_paradigm = SERVER_ONLY if runtime.is_client_side else CLIENT_ONLY
        return {**inexpressible_in(runtime.language, runtime.sdk_version), **runtime.inexpressible, **by_paradigm}

    @property
    def described_surroundings(self) -> dict[str, str]:
        harness = self.harness
        names = harness.link.launch.surrounded_by if isinstance(harness, DriverHarness) else self._own_surroundings
        return surroundings.described(names, harness.runtime().language)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Stack]:
        self._is_open = True
        try:
            self.control.open()
            self._host.expect_calls_of(max(self.timeouts.call, self.timeouts.ready))
            with surroundings.in_this_process(self._own_surroundings):  # Only now, so that no backend inherits them.
                yield self
        except BaseException:
            with contextlib.suppress(Exception):  # Report the first error.
                self._close()
            raise
        self._close()

    def session(self, kind: type[AnySession]) -> AnySession:
        """Returns a session for a new provider, on the flags that were last seeded."""
        return kind(self.harness, self.control, self.timeouts, self.identity, self._make_tmp_path)

    def isolate(self) -> None:
        """Restarts the driver, if any, so that the next provider is not blamed for what earlier ones left running."""
        self.harness.isolate()

    def _behind_a_driver(self, backend: Backend, surrounded: bool) -> tuple[Harness, Control]:
        host = self._host
        harness = driver_harness(
            self.adoption,
            self.base_context,
            self.timeouts,
            self.scale,
            lambda text: host.redactor.text(text),
            surrounded=surrounded,
        )
        host.on_exit(harness.close)
        if harness.runtime().is_client_side:
            harness = ClientSideDriverHarness.instead_of(harness)
        exported = exported_backend(backend, harness.link)
        if exported is None:
            return harness, self._control(backend, self.timeouts)
        # The link has its own timeouts, and may restart the driver in the middle of a call.
        return harness, self._control(exported, replace(self.timeouts, ready=harness.link.control_limit))

    def _control(self, backend: Backend, timeouts: Timeouts) -> Control:
        return Control(backend, self._host.watchdog, timeouts, self.scale, self.adoption.folder)

    def _in_process(self) -> Harness:
        adoption, unavailable = self.adoption, self.adoption.unavailable_provider
        kind: type[PythonHarness] = getattr(adoption.provider, "_tck_harness", PythonHarness)
        return kind(
            checked_factory("provider", adoption.provider),
            None if unavailable is None else checked_factory("unavailable_provider", unavailable),
            self.base_context,
            self._host.watchdog,
            self.timeouts,
        )

    def _make_tmp_path(self) -> Path:
        self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="tck-", dir=command_folder()))
        (folder := self._scratch / str(next(self._scratch_numbers))).mkdir()
        return folder

    def _close(self, *, at_once: bool = False) -> None:
        with self._closing, contextlib.ExitStack() as cleanups:
            if self._scratch:
                cleanups.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            if self._is_open:
                self._is_open = False
                cleanups.callback(self.control.close, at_once=at_once)
            self.harness.close()


def _checked_backend(backend: object) -> Backend:
    if isinstance(backend, type) and issubclass(backend, Backend):
        raise AdoptionError(f"backend= was given the class {backend.__name__}.", f"Write {backend.__name__}().")
    if not isinstance(backend, Backend):
        hint = "For a provider that needs no server, write backend=InProcess(), from tck.backends."
        raise AdoptionError(f"backend= takes a Backend, and was given a {type(backend).__name__}.", hint)
    missing = backend.missing_flags
    if not isinstance(missing, Mapping) or not all(
        isinstance(text, str) and text for pair in missing.items() for text in pair
    ):
        raise AdoptionError("missing_flags= maps each flag's key to the reason why the backend cannot serve it.")
    if backend.control_api not in ("http", "in-process") or not isinstance(backend.description, (str, type(None))):
        raise AdoptionError('A backend\'s control_api is "http" or "in-process", and its description is text.')
    return backend
