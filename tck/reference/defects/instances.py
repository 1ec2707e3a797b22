"""State that the instances of a provider share, and work that outlives them."""

from __future__ import annotations

import asyncio
import socket
import subprocess
import sys
import threading
from typing import Any, ClassVar

from openfeature.evaluation_context import EvaluationContext

from tck.core.flags import FlagSet
from tck.reference.networked import HttpReply, NetworkedProvider
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Subscriber

_SHUTDOWN = ("extended/shutdown/shutdown-is-prompt-*", "extended/shutdown/*asynchronous*")


class FlagsOnTheClass(ReferenceProvider):
    """Keeps one copy of the flags for all its instances."""

    shared: ClassVar[dict[str, FlagSet | None]] = {}

    @property
    def flags(self) -> FlagSet | None:
        return self.shared.get("flags")

    @flags.setter
    def flags(self, flags: FlagSet | None) -> None:
        self.shared["flags"] = flags


class ShutdownUnsubscribesEveryone(ReferenceProvider):
    """Closes a subscription that all its instances share."""

    subscribers: ClassVar[list[Subscriber]] = []

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.subscribers.append(self)
        super().initialize(evaluation_context)

    def shutdown(self) -> None:
        while self.subscribers:
            self.store.unsubscribe(self.subscribers.pop())
        super().shutdown()


class AddressOnTheClass(NetworkedProvider):
    """Stores the server's address on the class, so all instances use the latest one."""

    only = ("extended/instances/*",)
    latest: ClassVar[str]

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__(url, timeout)
        AddressOnTheClass.latest = url

    def send(self, path: str, body: bytes) -> HttpReply:
        self.url = self.latest
        return super().send(path, body)


class PollerIsNoDaemon(ReferenceProvider):
    """Starts a thread that is not a daemon, so the interpreter cannot exit without a shutdown."""

    only = ("extended/exit/*", *_SHUTDOWN)

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.stopping = threading.Event()
        threading.Thread(target=self.stopping.wait, name="poller", daemon=False).start()
        super().initialize(evaluation_context)

    def shutdown(self) -> None:
        self.stopping.set()
        super().shutdown()


class EachStartAddsAPoller(ReferenceProvider):
    """Starts a thread at each initialisation, and ends only the latest."""

    only = ("extended/starting/*",)
    stopping = threading.Event()

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.stopping = threading.Event()
        threading.Thread(target=self.stopping.wait, name="poller", daemon=True).start()
        super().initialize(evaluation_context)

    def shutdown(self) -> None:
        self.stopping.set()
        super().shutdown()


class SocketStaysOpen(ReferenceProvider):
    """Does not close its socket at a shutdown."""

    only = _SHUTDOWN

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.metrics = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        super().initialize(evaluation_context)


class ChildProcessRunsOn(ReferenceProvider):
    """Does not end its sidecar at a shutdown."""

    only = _SHUTDOWN

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.sidecar = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(2)"])
        super().initialize(evaluation_context)


class TaskRunsOn(ReferenceProvider):
    """Starts a task at its first asynchronous evaluation, and never cancels it."""

    only = _SHUTDOWN
    refresher: asyncio.Task[Any] | None = None

    async def resolve_string_details_async(
        self, flag_key: str, default_value: str, evaluation_context: MaybeContext = None
    ) -> Details:
        self.refresher = self.refresher or asyncio.create_task(asyncio.Event().wait())
        return self.resolve("string", flag_key, default_value, evaluation_context)


class BoundToItsFirstLoop(ReferenceProvider):
    """Keeps using the event loop of its first asynchronous evaluation."""

    loop: asyncio.AbstractEventLoop | None = None

    async def resolve_string_details_async(
        self, flag_key: str, default_value: str, evaluation_context: MaybeContext = None
    ) -> Details:
        self.loop = self.loop or asyncio.get_running_loop()
        return await self.loop.run_in_executor(
            None, self.resolve, "string", flag_key, default_value, evaluation_context
        )
