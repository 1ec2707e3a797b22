"""Defines Host, the first argument of every job in a worker."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import threading
from collections.abc import Callable
from typing import Any

from tck.core.adoption import Adoption
from tck.core.errors import Hang, SetupError
from tck.core.redaction import REDACTOR, leaves
from tck.core.targets import load_adoptions
from tck.providers.python.evaluator import from_sdk
from tck.worker.scale import timeout_scale
from tck.worker.watchdog import Watchdog

_IMPORT_SECONDS = 120  # A large SDK on a cold disk, with no bytecode yet, can take tens of seconds.
_FREEZE_MARGIN_SECONDS = 3  # Lets the watchdog report an ordinary hang first, which keeps the worker alive.


class Host:
    """Gives a job the target's adoptions, the watchdog, the redactor, and a channel to the parent."""

    def __init__(
        self, target: str, send: Callable[[dict[str, Any]], None] = lambda _: None, dump_to: int | None = None
    ) -> None:
        """`send` sends to the parent. With `dump_to`, a frozen process writes its stacks there and exits."""
        self.target = target
        self.watchdog = Watchdog()
        self.redactor = REDACTOR
        # The parent's standard input and output, if it has lent them.
        self.terminal: Any = None
        # State that one job keeps for the next.
        self.memory: dict[Any, Any] = {}
        self._send, self._dump_to = send, dump_to
        self._freeze_limit = float(_IMPORT_SECONDS)
        self._arming = threading.Lock()
        self._cleanups: list[Callable[[], object]] = []
        self._closing = threading.Lock()
        # The parent redacts this process's log, so it must know each secret before the process can die.
        REDACTOR.listeners.append(lambda: send({"private": {"secrets": REDACTOR.secrets, "base": REDACTOR.base}}))

    @functools.cached_property
    def adoptions(self) -> dict[str, Adoption]:
        """Imports the target, and returns its adoptions by variable name."""
        try:
            seconds = _IMPORT_SECONDS * timeout_scale()
            adoptions = self.watchdog.call(lambda: load_adoptions(self.target), seconds, f"Importing {self.target}")
        except Hang as hang:
            raise SetupError(f"{hang}.", "Start nothing at import: that is for the backend and the factory.") from None
        for adoption in adoptions.values():
            base = from_sdk(adoption.context)
            self.redactor.learn(adoption.secrets, leaves(base.flat()) if base else ())
        return adoptions

    def only_adoption(self) -> Adoption:
        if len(self.adoptions) > 1:
            hint = f"Pick one, as in {self.target}:{next(iter(self.adoptions))}."
            raise SetupError(f"{self.target} has several adoptions: {', '.join(self.adoptions)}.", hint)
        return next(iter(self.adoptions.values()))

    def expect_calls_of(self, seconds: float) -> None:
        """Sets the longest timeout of any call. If no Python thread runs for longer, the worker counts as frozen."""
        self._freeze_limit = min(seconds, 1e6) + _FREEZE_MARGIN_SECONDS
        self.reset_freeze_timer()

    def reset_freeze_timer(self) -> None:
        """Restarts faulthandler's timer, the only one that still runs when native code hangs with the GIL held."""
        with self._arming:
            if self._dump_to is not None:
                faulthandler.dump_traceback_later(self._freeze_limit, exit=True, file=self._dump_to)

    def progress(self, update: Any) -> None:
        self._send({"progress": update})

    def on_exit(self, cleanup: Callable[[], object]) -> None:
        """Registers a function to run when the worker exits, even in the middle of a job."""
        self._cleanups.append(cleanup)

    def close(self) -> None:
        with self._closing:
            while self._cleanups:
                with contextlib.suppress(Exception):
                    self._cleanups.pop()()
